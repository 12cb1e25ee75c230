"""``gazegen sample``: generate more recordings from a saved model."""

from argparse import Namespace

import gazegen
from gazegen.io import write
from gazegen.parallel import progress
from gazegen.recording import TARGET, Recording
from gazegen.recording.clock import steps_in


def run(args: Namespace) -> int:
    """Stream samples of a saved model to disk."""
    if args.output.resolve() == args.model.resolve():
        raise ValueError(f"The output would replace the model {args.model}. Choose another name.")
    model, n = gazegen.load(args.model), args.n or 10
    y = {str(label): label for label in model.classes_}.get(args.condition, args.condition)
    n_steps = steps_in(args.seconds, model.sampling_rate_)
    options = {"n_steps": n_steps, "y": y, "target": _targets(args, model, n)}
    samples = model.iter_samples(n, **options, random_state=args.seed)
    write(
        iter(progress(samples, "Writing", None, total=n)),
        args.output,
        format=args.format,
        overwrite=args.force,
    )
    is_private = isinstance(model, gazegen.PrivateGazeAR)
    privacy = "the model's guarantee covers them" if is_private else "privacy not tested here"
    print(f"Wrote {n} recordings to {args.output}, with seed {args.seed}; {privacy}.")
    return 0


def _targets(args: Namespace, model: gazegen.BaseGenerator, n: int) -> list[Recording] | None:
    """Deal the recordings of ``--targets`` out to the samples in turn."""
    if (TARGET[0] in model.columns_) != bool(args.targets):
        raise ValueError(
            "The model follows no target. Leave out --targets."
            if args.targets
            else "The model follows a target. Give recordings that have one, with --targets PATH."
        )
    if not args.targets:
        return None
    shown = [r for r in gazegen.read(args.targets) if TARGET[0] in r]
    if not shown:
        raise ValueError(f"{args.targets} has no columns {' and '.join(TARGET)}.")
    return [shown[i % len(shown)] for i in range(n)]
