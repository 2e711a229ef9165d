"""`surglavi-hf clip`."""

from cyclopts import App

app = App(name="clip", help="Train, use and evaluate SurgCLIP.")
