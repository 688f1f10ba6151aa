"""The course as plain pages, for when Binder is down. Each page is one file and asks for nothing else."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat

from taskflow_lab.course import execution
from taskflow_lab.course.catalogue import CourseError, require_writable
from taskflow_lab.course.site.pages import MARK, contents_page, lesson_page, title_of

_LAST_CELL = "from taskflow_lab.course.site.in_advance import prepare_players; prepare_players()"


def build_site(notebooks: Sequence[Path], folder: Path) -> Iterator[Path]:
    """Run each lesson and write its page, then the contents. Yields each page as it is written."""
    require_writable(folder)
    pages = {notebook: folder / f"{notebook.stem}.html" for notebook in notebooks}
    for page in [*pages.values(), folder / "index.html"]:
        if page.exists() and MARK.encode() not in page.read_bytes():
            raise CourseError(f"{page} is not a page of the course, so it stays. Choose another folder.")
    titles = {}
    for path, page in pages.items():
        notebook = execution.read(path)
        notebook.cells.append(nbformat.v4.new_code_cell(_LAST_CELL))
        execution.execute(notebook, path.name, keep_widgets=True)
        notebook.cells.pop()
        titles[page.name] = title_of(notebook)
        yield _write(page, lesson_page(notebook))
    yield _write(folder / "index.html", contents_page(titles))


def _write(page: Path, html: str) -> Path:
    unfinished = page.with_name(f".{page.name}.part")
    unfinished.write_text(html, encoding="utf-8")
    os.replace(unfinished, page)
    return page
