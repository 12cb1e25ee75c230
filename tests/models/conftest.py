import pytest

import gazegen


@pytest.fixture(params=gazegen.ORDINARY_MODEL_NAMES)
def model(request):
    """Each model, small enough to fit in an instant."""
    instance = getattr(gazegen, request.param)(random_state=0)
    small = {
        "max_iter": 2,
        "pretrain_iter": 2,
        "hidden_size": 8,
        "batch_size": 4,
        "n_past": 4,
        "n_future": 2,
    }
    return instance.set_params(**{k: v for k, v in small.items() if k in instance.get_params()})
