"""Git and edits: the user's repository, our private trees and copies, and the way back."""

from truegreen.workspace.applying import apply
from truegreen.workspace.copy import Copy
from truegreen.workspace.delivery import Commit, Delivery, attach_note, deliver
from truegreen.workspace.edits import EditError, decode, replace_text, rewrite
from truegreen.workspace.folders import remove
from truegreen.workspace.names import is_secret
from truegreen.workspace.repository import Repository
from truegreen.workspace.store import Change, Store
from truegreen.workspace.trees import Tree

__all__ = [
    "Change",
    "Commit",
    "Copy",
    "Delivery",
    "EditError",
    "Repository",
    "Store",
    "Tree",
    "apply",
    "attach_note",
    "decode",
    "deliver",
    "is_secret",
    "remove",
    "replace_text",
    "rewrite",
]
