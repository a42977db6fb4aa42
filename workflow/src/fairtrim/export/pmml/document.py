"""The fields of a PMML file, and its trees or its scorecard."""

from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.inputs import NEARLY_ZERO
from fairtrim.ensemble.packing import pack
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, sides
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import as_scores
from fairtrim.explanations.scorecard import Scorecard
from fairtrim.explanations.shapley import rounding_error
from fairtrim.explanations.wording import named
from fairtrim.export.decisions import LARGEST_EXPONENT, second_class_from, used_columns
from fairtrim.export.pmml.elements import (
    apply,
    compound,
    constant,
    data_type,
    element,
    field,
    membership,
    output,
    schema,
    segmentation,
    simple_predicate,
    spelt,
    typed,
)
from fairtrim.export.raw_values import check_distinct, ends

_NAMESPACE = "http://www.dmg.org/PMML-4_4"


class Document:
    """The parts of one rounded model's file."""

    def __init__(self, model: TreeModel) -> None:
        self.model, self.columns = model, model.inputs.columns
        # PMML wants a field in every model, even in a constant one.
        self.read = {place: self.columns[place].name for place in used_columns(model) or [0]}
        check_distinct(list(self.read.values()), "PMML")
        self.label = self.own("label")
        self.label_type = "double"
        if model.task.classes:
            self.label_type = data_type(model.task.classes, "the classes")
        self.probabilities = [self.own(f"probability({spelt(c)})") for c in model.task.classes]
        #: The field that is tested in place of a column that has a mark for missing.
        self.unmarked = {
            place: self.own(f"unmarked({name})")
            for place, name in self.read.items()
            if self.columns[place].kind == "number" and self.columns[place].missing is not None
        }
        self.target = self.label

    def own(self, name: str) -> str:
        """A name for a field of ours, with underscores added while a column has it."""
        return self.own(f"{name}_") if name in self.read.values() else name

    def root(self, model: Element) -> Element:
        classes = self.model.task.classes if self.target == self.label else ()
        target = element(
            "DataField",
            *(element("Value", value=label) for label in classes),
            name=self.target,
            **typed(self.label_type if classes else "double", bool(classes)),
        )
        fields = [target, *map(self._data_field, self.read)]
        marks = [self._unmarked(place) for place in self.unmarked]
        return element(
            "PMML",
            element("Header", element("Application", name="fairtrim")),
            element("DataDictionary", *fields, numberOfFields=len(fields)),
            *[element("TransformationDictionary", *marks)] * bool(marks),
            model,
            xmlns=_NAMESPACE,
            version="4.4",
        )

    def chain(self) -> Element:
        """A sum of trees for each score, and a last model that turns the scores into the label."""
        model, trees = self.model, self.model.ensemble
        leaves, base = as_scores(trees.values, model), as_scores(trees.intercept, model)
        names = [self.own(f"score_{number + 1}") for number in range(len(base))]
        sums = [self._sum(name, base[k], leaves[:, k]) for k, name in enumerate(names)]
        function = "classification" if model.task.classes else "regression"
        last = self._decision(names) if model.task.classes else self._prediction(names[0])
        return element(
            "MiningModel",
            schema(self.read.values(), self.label),
            segmentation([*sums, last], "modelChain"),
            functionName=function,
        )

    def scorecard(self, card: Scorecard, reasons: Reasons | None) -> Element:
        """The target is the total of points. For two classes, the label follows from it."""
        outputs = []
        options: dict[str, Any] = {"useReasonCodes": bool(reasons)}
        if self.model.task.classes:
            self.target, total, odds = map(self.own, ("points", "total", "log_odds"))
            outputs.append(output(total, feature="predictedValue", isFinalResult=False))
            scaled = apply("/", apply("-", field(total), card.offset), card.factor)
            outputs.append(output(odds, scaled, isFinalResult=False))
            labels = [constant(label, self.label_type) for label in self.model.task.classes]
            chosen = self._chosen([odds], labels)
            outputs.append(output(self.label, chosen, **typed(self.label_type, True)))
            outputs += self._probabilities([odds])

        characteristics = []
        for effect in (each.merged() for each in card.points):
            attributes = [
                element("Attribute", self._predicate(own), partialScore=points)
                for own, points in zip(effect.ranges, effect.values[:, 0], strict=True)
            ]
            codes: dict[str, Any] = {}
            if reasons:
                codes["reasonCode"] = reasons.texts[reasons.of_column[effect.column]]
                # Points are measured from their mean. A column right at it must give no reason.
                codes["baselineScore"] = reasons.sign * card.factor * rounding_error(card.rules)
            name = self.read[effect.column]
            characteristics.append(element("Characteristic", *attributes, name=name, **codes))
        if reasons:
            algorithm = "pointsBelow" if reasons.sign * card.factor < 0 else "pointsAbove"
            options |= {"reasonCodeAlgorithm": algorithm, "baselineMethod": "mean"}
            outputs += [
                output(self.own(name), feature="reasonCode", rank=rank, **typed("string", True))
                for rank, name in enumerate(reasons.names, 1)
            ]
        return element(
            "Scorecard",
            schema(self.read.values(), self.target),
            *[element("Output", *outputs)] * bool(outputs),
            element("Characteristics", *characteristics),
            functionName="regression",
            initialScore=card.base[0],
            **options,
        )

    def _data_field(self, place: int) -> Element:
        """No categories are listed, so that an unseen one is valid and takes its own way."""
        column = self.columns[place]
        kind = "dateTime" if column.kind == "date" else "double"
        if column.kind == "category":
            kind = data_type(column.categories, f"the categories of {column.name!r}")
        nan = [element("Value", value="NaN", property="missing")] * (kind == "double")
        return element(
            "DataField", *nan, name=column.name, **typed(kind, column.kind == "category")
        )

    def _unmarked(self, place: int) -> Element:
        name, mark = self.read[place], self.columns[place].missing
        differs = apply("greaterThan", apply("abs", apply("-", field(name), mark)), NEARLY_ZERO)
        value = apply("if", apply("isNotMissing", field(name)), apply("if", differs, field(name)))
        return element("DerivedField", value, name=self.unmarked[place], **typed("double"))

    def _sum(self, name: str, base: float, leaves: NDArray) -> Element:
        trees, root = self.model.ensemble, element("Node", element("True"), score=base)
        first = list(self.read.values())[:1]
        members = [element("TreeModel", schema(first), root, functionName="regression")]
        for start, end in zip(trees.roots, [*trees.roots[1:], trees.n_nodes], strict=False):
            read = [self.read[place] for place in np.unique(trees.feature[start:end]) if place >= 0]
            root = self._node(start, element("True"), leaves)
            members.append(
                element("TreeModel", schema(read or first), root, functionName="regression")
            )
        return element(
            "MiningModel",
            schema(self.read.values()),
            element("Output", output(name, feature="predictedValue", isFinalResult=False)),
            segmentation(members, "sum"),
            functionName="regression",
        )

    def _node(self, node: int, predicate: Element, leaves: NDArray) -> Element:
        trees = self.model.ensemble
        if trees.feature[node] < 0:
            return element("Node", predicate, score=leaves[node])
        left = self._node(trees.left[node], self._predicate(sides(self.model, node)[0]), leaves)
        right = self._node(trees.right[node], element("True"), leaves)
        return element("Node", predicate, left, right)

    def _predicate(self, condition: ValueSet) -> Element:
        """It is true where the condition holds, and elsewhere false or unknown."""
        column = self.columns[condition.column]
        test = partial(simple_predicate, self.unmarked.get(condition.column, column.name))
        if not condition.has_values:
            return test("isMissing") if condition.missing else element("False")
        if condition.codes is not None:
            tests = membership(column.name, *named(condition.codes, column))
        else:
            above, at_most = ends(condition, column, self.model.ensemble.precision)
            operators = "greaterThan", "lessOrEqual"
            if column.kind == "date":  # a time may have a fraction of a second
                operators = "greaterOrEqual", "lessThan"
                above, at_most = (
                    end if end is None else np.datetime64(end + 1, "s") for end in (above, at_most)
                )
            pairs = zip(operators, (above, at_most), strict=True)
            tests = [test(operator, value=end) for operator, end in pairs if end is not None]
        present = compound("and", tests or [test("isNotMissing")])
        return compound("or", [present, test("isMissing")]) if condition.missing else present

    def _decision(self, scores: list[str]) -> Element:
        """A tree of one level, since PMML's own classifiers know no threshold."""
        classes, chosen = self.model.task.classes, self.own("class")
        numbers = [constant(number, "integer") for number in range(len(classes))]
        derived = element(
            "DerivedField", self._chosen(scores, numbers), name=chosen, **typed("integer", True)
        )
        leaves = [
            element("Node", simple_predicate(chosen, "equal", value=number), score=label)
            for number, label in enumerate(classes)
        ]
        return element(
            "TreeModel",
            schema(scores, self.label),
            element("Output", *self._probabilities(scores)),
            element("LocalTransformations", derived),
            element("Node", element("True"), *leaves),
            functionName="classification",
        )

    def _prediction(self, score: str) -> Element:
        predictor = element("NumericPredictor", name=score, coefficient=1)
        return element(
            "RegressionModel",
            schema([score], self.label),
            element("RegressionTable", predictor, intercept=0),
            functionName="regression",
            normalizationMethod="exp" if self.model.ensemble.link == "exp" else "none",
        )

    def _chosen(self, scores: list[str], values: list[Element]) -> Element:
        """The value of the predicted class."""
        if len(scores) == 1:  # half a unit leaves room for the rounding of points
            packed = pack(self.model.ensemble)
            cut = (second_class_from(self.model, packed) - 0.5) * packed.unit
            return apply("if", apply("greaterThan", field(scores[0]), cut), *values[::-1])
        chosen = values[-1]
        for own in range(len(scores) - 2, -1, -1):
            best = apply("max", *map(field, scores[own:]))
            is_best = apply("greaterOrEqual", field(scores[own]), best)
            chosen = apply("if", is_best, values[own], chosen)
        return chosen

    def _probabilities(self, scores: list[str]) -> list[Element]:
        def score(number: int) -> Any:
            if len(scores) == 1:
                return field(scores[0]) if number else 0.0
            return field(scores[number])

        outputs = []
        for own, name in enumerate(self.probabilities):
            others = [k for k in range(len(self.probabilities)) if k != own]
            leads = [apply("-", score(other), score(own)) for other in others]
            odds = [apply("exp", apply("min", lead, LARGEST_EXPONENT)) for lead in leads]
            outputs.append(output(name, apply("/", 1.0, apply("sum", 1.0, *odds))))
        return outputs
