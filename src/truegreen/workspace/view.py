"""Decides what tests see besides a tree's own files: history, ignored build products and secrets."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.settings.masking import is_distinctive
from truegreen.workspace import names, staleness
from truegreen.workspace.history import History
from truegreen.workspace.mentions import mentioned
from truegreen.workspace.omissions import Omission, Reason
from truegreen.workspace.products import Product, Products
from truegreen.workspace.redaction import redact, secrets_in
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Entry, Tree


class View:
    """What all copies show besides their tree. It is `guarded` if a model or the network may see it."""

    def __init__(
        self, store: Store, directory: Path, cache: Path, versions: Sequence[Tree], *, guarded: bool
    ) -> None:
        self.guarded = guarded
        self._store = store
        self._versions = versions or store.versions or [store.tree_of_commit(store.base_commit)]
        self._base, self._head = self._versions[0], self._versions[-1]
        self._redacted: dict[str, bytes] = {}
        self._secrets: dict[str, set[str]] = {}
        self.history: History | None = None
        if store.repository.is_git:
            with suppress(SetupError, OSError):  # a damaged history stops only the tests that read it
                self.history = History.pack(store, directory, cache / "history", old_contents=not guarded)
        found = Products(store, self._versions, guarded)
        self._omissions = found.omissions
        self._products: list[Product] = []
        self.built_from_change: list[str] = []  # products in which the base, too, meets the head's code
        for product in found.chosen:
            self._admit(product)
        self.outdated_borrowed = staleness.outdated_files(store, self._base, self._head)
        self._omissions += [Omission(path, Reason.OUTDATED) for path in self.outdated_borrowed]
        self.product_files = frozenset(file for product in self._products for file in product.files)

    @property
    def fingerprint(self) -> str:
        """Return a text that changes with all that tests can read here."""
        history = self.history
        past = history and (history.base, history.commit, history.branch, history.tags, history.head_tags)
        products = [(each.path, each.entry, each.mounted and each.built_ns) for each in self._products]
        return repr(
            (self.guarded, self.outdated_borrowed, past, history and sorted(history.shallow), products)
        )

    @property
    def product_paths(self) -> list[str]:
        return [product.path for product in self._products]

    def redactions(self, tree: Tree) -> dict[str, bytes]:
        """Return the tracked files of secrets that tests get in another form, with that form."""
        store, changed = self._store, {}
        for path in store.secret_files(tree) if self.guarded else ():
            entry = store.trees.file(tree, path)
            if entry and entry.mode.is_file:
                if entry.id not in self._redacted:
                    self._redacted[entry.id] = redact(store.objects.read(entry.id), self._public)
                if store.objects.name("blob", self._redacted[entry.id]) != entry.id:
                    changed[path] = self._redacted[entry.id]
        return changed

    def secrets(self, tree: Tree) -> dict[str, str]:
        """Map each secret that tests of this tree can read to its file, the longest first."""
        store, found = self._store, dict[str, str]()
        for path in () if self.guarded else store.secret_files(tree):
            if (entry := store.trees.file(tree, path)) and entry.mode.is_file:
                if entry.id not in self._secrets:
                    self._secrets[entry.id] = secrets_in(store.objects.read(entry.id), self._public)
                found |= dict.fromkeys(filter(is_distinctive, self._secrets[entry.id]), path)
        return dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def products(self, tree: Tree) -> list[Product]:
        """List the products that go with a tree. Whatever the tree itself has at their paths wins."""
        file = partial(self._store.trees.file, tree)
        return [
            product
            for product in self._products
            if not self._store.trees.find(tree, product.path)
            and not any(map(file, names.parents(product.path)))
            and not self._is_outdated(product, tree)
        ]

    def with_products(self, tree: Tree, products: list[Product]) -> Tree:
        entries: dict[str, Entry | None] = {each.path: each.entry for each in products if each.entry}
        return self._store.trees.edit(tree, entries)

    def omissions(self, tree: Tree) -> list[Omission]:
        outdated = (product.path for product in self._products if self._is_outdated(product, tree))
        return [*self._omissions, *(Omission(path, Reason.OUTDATED) for path in outdated)]

    def _admit(self, product: Product) -> None:
        """Keep a product for every tree or for none: a test would go from red to green by its coming."""
        sources = self._changed_sources(product, self._head)
        if not all(staleness.is_current(product, source, self._store, self._head) for source in sources):
            self._omissions.append(Omission(product.path, Reason.OUTDATED))
            return
        self._products.append(product)
        self.built_from_change += [product.path] if sources else []
        message = f"{product.path} is left out: git ignores it. The tests still use your copy of it."
        if message not in self._store.skipped:
            self._store.skipped.append(message)

    def _is_outdated(self, product: Product, tree: Tree) -> bool:
        """Where the change is still to be written, a product holds until one of its sources is edited."""
        return len(self._versions) == 1 and bool(self._changed_sources(product, tree))

    def _changed_sources(self, product: Product, tree: Tree) -> list[str]:
        changed = (change.path for change in self._store.changes(self._base, tree))
        return [path for path in changed if staleness.is_built_from(product, path, self._store, tree)]

    def _public(self, values: set[str]) -> set[str]:
        """Pick the values that the user's other files spell out, and that a model can read there."""
        store = self._store
        trees = (store.overlay(tree, dict.fromkeys(store.secret_files(tree))) for tree in self._versions)
        return {value for tree in trees for value in mentioned(store.objects, tree, values)}
