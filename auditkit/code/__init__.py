"""A server's source code, which is only read: where its definitions stand, and a patch that corrects them."""

from auditkit.code.lists import lines_in_list
from auditkit.code.patch import CodePatch, Unplaced, make_patch
from auditkit.code.search import Place, find_places

__all__ = ["CodePatch", "Place", "Unplaced", "find_places", "lines_in_list", "make_patch"]
