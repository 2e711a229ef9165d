"""The Builder classes. Import them from `surglavi_hf`."""
