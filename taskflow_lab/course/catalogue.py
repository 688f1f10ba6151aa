"""Where the lessons are, and how a learner gets copies of them without losing anything."""

from __future__ import annotations

import itertools
import json
import tempfile
from pathlib import Path

FIRST_LESSON = "00_start_here.ipynb"


class CourseError(Exception):
    """Something that the user can put right. The message says how."""


def shipped_notebooks() -> list[Path]:
    """The lessons in order, then the glossary. A wheel carries them; a checkout has them at its top."""
    here = Path(__file__).parent
    folder = here / "notebooks" if (here / "notebooks").is_dir() else here.parents[1] / "notebooks"
    if not (folder / FIRST_LESSON).is_file():
        raise CourseError("This installation has no lessons. Install taskflow-lab again.")
    return sorted(folder.glob("*.ipynb"))


def find_lesson(name: str | int, among: list[Path] | None = None) -> Path:
    """By its number or its name: 3, "03", "03_xcomarg" and "03_xcomarg.ipynb" are all the same lesson."""
    notebooks = shipped_notebooks() if among is None else among
    wanted = Path(str(name).strip()).stem.zfill(2)
    for path in notebooks:
        if wanted in (path.stem, path.stem.partition("_")[0]):
            return path
    raise CourseError(f"There is no lesson {name!r}. There are: {', '.join(p.stem for p in notebooks)}.")


def hand_out(folder: Path) -> list[Path]:
    """Copy in the lessons that `folder` lacks, and give their paths. What is there already stays as it is."""
    notebooks = shipped_notebooks()
    require_writable(folder)
    return [folder / path.name for path in notebooks if _copy_unless_taken(path, folder / path.name)]


def fresh_copy(lesson: str | int, folder: Path) -> Path:
    """A clean copy beside the learner's own, under the first name that is free."""
    source = find_lesson(lesson)
    require_writable(folder)
    suffixes = itertools.chain(["", "_fresh"], (f"_fresh_{number}" for number in itertools.count(2)))
    candidates = (folder / f"{source.stem}{suffix}.ipynb" for suffix in suffixes)
    return next(path for path in candidates if _copy_unless_taken(source, path))


def require_writable(folder: Path) -> None:
    """Make the folder if need be. Permission bits do not tell the whole story, so try a real file."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else (error.strerror or "no reason given").lower()
        raise CourseError(f"Work cannot be saved in {folder} ({cause}). Choose another folder.") from None


def without_outputs(notebook_text: str) -> str:
    """Stored outputs would spoil the predictions."""
    notebook = json.loads(notebook_text)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _copy_unless_taken(source: Path, target: Path) -> bool:
    text = without_outputs(source.read_text(encoding="utf-8"))
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    except OSError as error:
        # Half a lesson would pass for the learner's own work, and so would never be replaced.
        target.unlink(missing_ok=True)
        raise CourseError(f"Could not write {target}: {error.strerror}.") from None
    return True
