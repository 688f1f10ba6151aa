"""The questions and exercises of each lesson: `lesson_03.py` serves `03_xcomarg.ipynb`."""
