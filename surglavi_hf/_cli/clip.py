"""`surglavi-hf clip`."""

from cyclopts import App

from surglavi_hf._cli import clip_evaluation, clip_model

app = App(name="clip", help="Train, use and evaluate SurgCLIP.")
app.command(clip_model.train)
app.command(clip_model.convert)
app.command(clip_model.embed)
app.command(clip_model.search)
app.command(clip_evaluation.evaluate, name="eval")
app.command(clip_evaluation.score)
