"""A learner's folder as one zip file."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from taskflow_lab.course.catalogue import CourseError

MAX_ARCHIVE_BYTES = 100_000_000


def zip_of(folder: Path) -> tuple[bytes, int]:
    """The archive, and how many files it holds. Hidden files, caches and environments are left out."""
    files, size = [], 0
    for path in _work_in(folder):
        files.append(path)
        size += path.stat().st_size
        if size > MAX_ARCHIVE_BYTES:
            raise CourseError(
                f"This folder holds more than the limit of {MAX_ARCHIVE_BYTES // 1_000_000} MB. "
                "Select the files that you want in the file browser, right-click, and choose Download."
            )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue(), len(files)


def _work_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if _is_work(Path(parent, name)))
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if _is_work(path) and path.is_file())


def _is_work(path: Path) -> bool:
    return not (path.name.startswith(".") or path.name == "__pycache__" or (path / "pyvenv.cfg").exists())
