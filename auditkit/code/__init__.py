"""Where a server's texts stand in its source code, and a patch that corrects them. The code is only read."""

from auditkit.code.lists import lines_in_list
from auditkit.code.patch import CodePatch, Unplaced, make_patch
from auditkit.code.search import find_places
from auditkit.code.source import Place

__all__ = ["CodePatch", "Place", "Unplaced", "find_places", "lines_in_list", "make_patch"]
