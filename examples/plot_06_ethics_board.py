"""
What evidence can I give an ethics board?
=========================================

There are two questions. Could a synthetic recording be traced to a participant? And could someone
tell that a person took part? Each check prints its verdict in a sentence, and then its figures.
"""

import numpy as np

from gazegen import GazeAR, PrivateGazeAR
from gazegen.datasets import make_gaze
from gazegen.privacy import Guarantee, audit, copy_check, identity_check

X = make_gaze(32, 1200, n_subjects=16, random_state=0)

# %%
# The private model answers both with a proof, and so needs no check. :doc:`/privacy` has a
# paragraph for the application.
print(Guarantee.of(PrivateGazeAR(screen=(1920, 1080), n_calibrations=1).fit(X)).headline)

# %%
# Any other model is trained on the participants' gaze, and has to be checked.
model = GazeAR(max_iter=100, random_state=0)
synthetic = model.fit(X).sample(32)

# %%
# The checks on identity look at the very recordings that you will share.
print(copy_check(X, synthetic))
print(identity_check(X, synthetic))

# %%
# The audit of participation fits the model again, on halves of the people. Give it the parameters
# that you will release samples from: a fully trained model reveals more than this brief one.
print(audit(model, X, n_splits=2, n_samples=20))


# %%
# To show that the audit can fail a method, give it one that only adds noise.
class AddNoise:
    def fit(self, X):
        self.real = np.array(X)

    def sample(self, n, random_state):
        rng = np.random.default_rng(random_state)
        return rng.normal(rng.choice(self.real, n), 2)


print(audit(AddNoise(), X, n_splits=2, n_samples=20))
