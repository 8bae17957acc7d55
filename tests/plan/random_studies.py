"""Random studies that mix every construct. A part that the loader refuses is left out.

`Author` draws on the core of the language, and `WideAuthor` in wide_studies.py adds the rest.
"""

import copy
import json
from random import Random

from harness.errors import BadInput
from harness.study import StudySource, load_study

# Keywords, mixed case and other scripts are among the names on purpose.
ENTITIES = ["order", "User", "café", "table", "thing"]
KEYABLE = {
    "name": "word",
    "type": {"one_of": ["a/b", "c?d#e", "it's", 'q"uote', "ü|%"]},
    "select": {"between": "1..4", "type": "smallint"},
    "Größe": {"between": "1..1000"},
    "day": {"between": "2026-01-01..2026-03-31"},
    "at": {"between": "2026-01-01T00:00:00..2026-01-20T00:00:00"},
    "turn": {"sequence": 1},
    "flag": {"one_of": [True, False]},
    "price": {"between": "0.50..99.99"},
}
OTHER = {
    "email": {"faker": "email", "unique": True},
    "ttl": {"text": "5..20", "optional": 0.5},
    "home/~": {"struct": {"city": "city", "zip": {"between": "1..9", "optional": 0.5}}, "type": "place"},
    "tags": {"set": "word", "size": "0..3"},
    "phones": {"list": "msisdn", "size": "0..2", "optional": 0.3},
    "seen": {"map": {"between": "2026-01-01..2026-01-09"}, "keys": ["x", "y"], "size": "0..2"},
}
NUMBERS = ("select", "Größe", "price")
RANGES = {"day": "5d..40d", "at": "1d..9d", "Größe": "100..600"}
STRETCHES = {
    "day": "2026-01-10..2026-02-20",
    "at": "2026-01-04T00:00:00..2026-01-12T00:00:00",
    "turn": "1..3",
}
BUCKETS = {"day": ["1mo", "20d"], "at": ["5d"], "Größe": [300]}


def source(document):
    return StudySource(name="random", file="random.yaml", text=json.dumps(document, ensure_ascii=False))


class Author:
    def __init__(self, random, hierarchies=False):
        self.random = random
        self.hierarchies = hierarchies  # Cassandra would skip every layout that has one.
        self.document = {"question": "Is every plan right?", "entities": {}, "patterns": {}}
        self.entities = self.document["entities"]
        self.ways_back = {}

    def rng(self, share):
        return self.random.random() < share

    def some(self, items, low, high):
        items = list(items)
        return self.random.sample(items, min(len(items), self.random.randint(low, high)))

    def keep(self, holder, name, part):
        holder[name] = part
        try:
            load_study(source(self.document))
        except BadInput:
            del holder[name]

    def study(self):
        for name in ENTITIES[: self.random.randint(2, 5)]:
            self.entity(name)
        first = ENTITIES[0]
        self.document["patterns"]["get"] = {"rate": 1, "read": first}
        self.derived_fields()
        for number in range(self.random.randint(5, 10)):
            kind = self.random.choice(
                [self.read, self.read, self.create, self.update, self.update, self.delete]
            )
            entity = self.random.choice(list(self.entities))
            self.keep(self.document["patterns"], f"p{number}", {"rate": 1} | kind(entity))
        self.document["layouts"] = {}
        for name in ("one", "Two"):
            self.layout(name)
        return copy.deepcopy(self.document)

    def entity(self, name):
        fields = {field: KEYABLE[field] for field in self.some(KEYABLE, 2, 4)}
        fields |= {field: OTHER[field] for field in self.some(OTHER, 0, 2)}
        entity, refs, parents = {"fields": fields}, {}, list(self.entities)
        if parents and self.rng(0.85):
            each = self.random.choice([1, "0..1", "0..3", "1..3", "0..4"])
            refs["owner"] = {"to": self.random.choice(parents), "as": f"{name}_owned", "each": each}
        else:
            entity["count"] = self.random.randint(8, 14)
        if parents and self.rng(0.5):
            refs["other"] = {"to": self.random.choice(parents), "as": f"{name}_picked"}
        if self.rng(0.12):
            refs["boss"] = {"to": name, "as": "staff"}
        if "owner" in refs and refs["owner"]["each"] in (1, "0..1") and self.rng(0.4):
            entity["key"] = "owner"
        elif "owner" in refs and self.rng(0.35):
            rooted = "other" in refs and "count" in self.entities[refs["other"]["to"]]
            fields["number"] = {"sequence": 1}
            entity["key"] = ["owner", "other" if rooted else "number"]
        elif self.rng(0.25):
            fields["code"] = {"faker": "bothify", "text": "?/##"}
            entity["key"] = "code"
        self.entities[name] = entity | ({"refs": refs} if refs else {})
        self.ways_back[name] = {}
        for ref in refs.values():
            self.ways_back[ref["to"]][ref["as"]] = name

    def derived_fields(self):
        for name, entity in self.entities.items():
            copied = [path for path in self.paths(name) if "." in path]
            if copied and self.rng(0.3):
                self.keep(entity["fields"], "copied", {"snapshot": self.random.choice(copied)})
            for way, child in self.ways_back[name].items():
                if self.rng(0.35):
                    self.keep(entity["fields"], f"n_{way}", {"count": way})
                if (summed := self.having(child, NUMBERS)) and self.rng(0.25):
                    self.keep(entity["fields"], f"sum_{way}", {"sum": f"{way}.{summed[0]}"})

    def having(self, entity, names):
        return self.some([name for name in self.entities[entity]["fields"] if name in names], 9, 9)

    def refs(self, entity):
        return {name: ref["to"] for name, ref in self.entities[entity].get("refs", {}).items()}

    def links(self, entity):
        return self.refs(entity) | self.ways_back[entity]

    def paths(self, entity, among=KEYABLE, depth=2):
        found = [name for name in self.entities[entity]["fields"] if among is None or name in among]
        for ref, parent in self.refs(entity).items() if depth else ():
            found += [f"{ref}.{path}" for path in self.some(self.paths(parent, among, depth - 1), 1, 2)]
        return found

    def ancestors(self, entity):
        refs = self.refs(entity)
        return [*refs, *(f"{ref}.{above}" for ref, parent in refs.items() for above in self.refs(parent))]

    def order(self, entity, depth=0):
        paths = self.some(self.paths(entity, depth=depth), 1, 2)
        return [self.random.choice(["", "-"]) + path for path in paths]

    def shape(self, entity, depth, links=None):
        shape = {}
        if self.rng(0.6):
            shape["fields"] = ["*"] * self.rng(0.5) + self.some(self.paths(entity, None), 1, 3)
        links = self.links(entity) if links is None else links
        for link in self.some(links, 0, 2) if depth else ():
            nest = self.shape(links[link], depth - 1, self.ways_back[links[link]])
            if link in self.ways_back[entity] and self.rng(0.3):
                nest |= {"order": self.order(links[link]), "limit": self.random.randint(1, 3)}
            shape.setdefault("with", []).append({link: nest} if nest else link)
        return shape

    def read(self, entity):
        pattern = {"read": entity} | self.shape(entity, 2)
        if self.rng(0.65):
            choices = [*self.ancestors(entity) * 2, *self.paths(entity, [*KEYABLE, "email"])]
            pattern["by"] = list(dict.fromkeys(self.some(choices, 0, 2)))
            if (ranged := self.having(entity, RANGES)) and self.rng(0.35):
                pattern["range"] = {ranged[0]: RANGES[ranged[0]]}
            if self.having(entity, ["flag"]) and self.rng(0.3):
                pattern["where"] = {"flag": True}
            if self.rng(0.5):
                pattern["order"] = self.order(entity, depth=self.rng(0.2))
                pattern |= {"limit": self.random.randint(1, 4)} if self.rng(0.7) else {}
        return pattern

    def children(self, entity):
        found = []
        for way, child in self.ways_back[entity].items():
            each = self.entities[child]["refs"]["owner"]["each"] if way.endswith("_owned") else None
            if each == 1 or (each and self.rng(0.6)):
                found += [way, *(f"{way}.{below}" for below in self.children(child))]
        return found

    def create(self, entity):
        return {"create": entity, "with": self.children(entity)} | self.then(entity, self.refs(entity))

    def assignments(self, entity):
        settings = []
        for name in self.some([n for n in self.entities[entity]["fields"] if n in KEYABLE | OTHER], 1, 3):
            if name in NUMBERS and self.rng(0.5):
                settings.append({name: {"add": self.random.choice([1, 2])}})
            else:
                settings.append({"flag": False} if name == "flag" else name)
        return settings

    def update(self, entity):
        settings = self.assignments(entity) + self.some(self.links(entity), 0, 1)
        return {"update": entity, "set": self.some(settings, 1, 4)} | self.then(entity, self.links(entity))

    def delete(self, entity):
        return {"delete": entity} | self.then(entity, self.refs(entity))

    def then(self, entity, links):
        if not links or self.rng(0.65):
            return {}
        path = self.random.choice(list(links))
        reached = links[path]
        for further in self.some(self.links(reached), 0, 1):
            path, reached = f"{path}.{further}", self.links(reached)[further]
        step = {"delete": path} if self.rng(0.25) else {"update": path, "set": self.assignments(reached)}
        if (shared := self.having(reached, self.having(entity, KEYABLE))) and self.rng(0.5):
            step["where"] = {shared[0]: f"${shared[0]}"}
        elif (ranged := self.having(reached, STRETCHES)) and self.rng(0.5):
            step["where"] = {ranged[0]: STRETCHES[ranged[0]]}
        return {"then": [step]}

    def layout(self, name):
        # It starts with each entity in a collection of its own, and is then changed at random.
        layout = self.document["layouts"][name] = {e: {"of": e, "scan": True} for e in self.entities}
        for number in range(self.random.randint(4, 9)):
            entity = self.random.choice(list(self.entities))
            before = dict(layout)
            replaced = entity if self.rng(0.6) else f"copy {number}"
            self.keep(layout, replaced, self.collection(entity, layout))
            if replaced not in layout:
                layout.update(before)
        for collection in self.some(layout, 0, 3):
            dropped = layout.pop(collection)
            try:
                load_study(source(self.document))
            except BadInput:
                layout[collection] = dropped

    def subdivide(self, collection):
        """Makes some keys hierarchies. It draws from a stream of its own, so the other choices stay put."""
        random, entity = Random(json.dumps([collection, self.entities])), collection["of"]
        if (
            not self.hierarchies
            or "in" in collection
            or "partition" not in collection
            or random.random() < 0.4
        ):
            return
        given = collection["partition"]
        levels = given if isinstance(given, list) else [given]
        further = [name for name in self.entities[entity]["fields"] if name in KEYABLE]
        further += [] if "key" in self.entities[entity] else ["id", "id"]
        taken = [*levels, *(path.lstrip("-") for path in collection.get("order", []))]
        further = [name for name in dict.fromkeys(random.sample(further, 2)) if name not in taken]
        if len(levels + further) > 1:
            collection["partition"] = {"hierarchy": (levels + further)[: random.randint(2, 3)]}

    def collection(self, entity, layout):
        collection = {"of": entity, "scan": self.rng(0.8)} | self.shape(entity, self.random.randint(0, 2))
        style = self.random.choice(["own", "own", "ancestor", "in", "in", "computed", "fields", "view"])
        ancestors = self.ancestors(entity)
        if style == "ancestor" and ancestors:
            collection["partition"] = self.random.choice(ancestors)
        elif style == "in" and ancestors:
            collection["partition"] = ancestor = self.random.choice(ancestors)
            host = entity
            for ref in ancestor.split("."):
                host = self.refs(host)[ref]
            collection["in"] = host
        elif style == "computed":
            parts = [
                {"bucket": f, "every": self.random.choice(BUCKETS[f])} for f in self.having(entity, BUCKETS)
            ]
            parts += [{"hash": self.paths(entity)[0], "shards": 3}, {"constant": "all"}]
            collection["partition"] = self.some(ancestors, 0, 1) + self.some(parts, 1, 2)
        elif style == "fields":
            collection["partition"] = self.some(self.paths(entity), 1, 2)
        elif style == "view" and self.rng(0.4):
            return {
                "of": entity,
                "from": entity,
                "partition": self.random.choice(self.paths(entity, depth=0)),
            }
        if style != "own" and self.rng(0.6):
            collection["order"] = self.order(entity, depth=self.rng(0.2))
        if self.rng(0.3):
            nests = [
                nest if isinstance(nest, str) else next(iter(nest)) for nest in collection.get("with", [])
            ]
            collection["index"] = self.some([*self.paths(entity, depth=0), *nests], 0, 2)
        self.subdivide(collection)
        for option, value in (("upkeep", "deferred"), ("write", "replace")):
            if self.rng(0.15):
                collection[option] = value
        return collection
