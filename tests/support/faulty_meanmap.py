"""The `meanmap` command, with a trap in the middle of every fit that `faults.Faults` can arm by the fit's seed.

A job's process imports the main module again, as `__mp_main__`, and that is where the trap is laid.
"""

import os
import signal
import time
from pathlib import Path

if __name__ == "__mp_main__":
    from meanmap.pipeline import steps

    train = steps.train

    def trapped(study, recipe, progress):
        trap = Path(os.environ["FAULTS_FOLDER"]) / str(recipe.seed)
        if trap.is_dir():
            (trap / f"arrived-{time.time_ns()}-{os.getpid()}").touch()
            if (trap / "crash").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            hoard = b"x" * 2**30 if (trap / "hoard").exists() else b""
            weight = b""
            while hoard or (trap / "hold").exists():
                weight = weight or (b"x" * 2**28 if (trap / "swell").exists() else b"")
                time.sleep(0.05)
        return train(study, recipe, progress)

    steps.train = trapped

if __name__ == "__main__":
    from meanmap.cli.main import main

    main()
