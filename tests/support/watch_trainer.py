"""Runs a trainer's module in its own environment, and logs each batch: watch_trainer.py LOG MODULE ARGUMENTS."""

import json
import runpy
import sys

import transformers

log, module = sys.argv[1:3]
training_step = transformers.Trainer.training_step


def watched(self, model, inputs, *rest, **options):
    seen = {name: inputs[name].tolist() for name in ("image_grid_thw", "labels")}
    with open(log, "a") as file:  # noqa: PTH123
        print(json.dumps(seen | {"patches": len(inputs["pixel_values"])}), file=file)
    return training_step(self, model, inputs, *rest, **options)


transformers.Trainer.training_step = watched
sys.argv[:3] = [module]
runpy.run_module(module, run_name="__main__", alter_sys=True)
