"""From terms to text or LaTeX, with no more brackets than are needed."""

from fractions import Fraction
from typing import Any, NamedTuple

from calgeom._exact.affine import Affine
from calgeom._expression.form import PRODUCT, SQUARE
from calgeom._expression.printing.recognising import Recogniser
from calgeom._expression.printing.terms import CALL, FAMILY, INDEX, NUMBER, SCALED, SUM, SYMBOL, TABLE, Term
from calgeom._expression.spellings import NOTATIONS, Binding
from calgeom._support.text import latex_number, number_text

_TABLE_NAMES = "abcdgh"
_LONGEST_LIST = 12
_FEW_ROWS = 6
_LONGEST_DENOMINATOR = 10**6
_EXTREMES = ("max", "min")


class Written(NamedTuple):
    text: str
    binding: Binding
    negative: bool = False
    """Whether a minus sign belongs before it."""

    def within(self, binding: Binding) -> str:
        signed = Written("-" + self.text, Binding.SUM) if self.negative else self
        return signed.text if signed.binding >= binding else f"({signed.text})"

    def unsigned(self) -> "Written":
        return Written(self.text, self.binding)


class Renderer:
    """Writes the terms of one recogniser, and collects the tables that they use."""

    def __init__(self, recogniser: Recogniser, latex: bool) -> None:
        self._recogniser = recogniser
        self._latex = latex
        self._tables: dict[Any, str] = {}

    def __call__(self, term: Term, binding: Binding = Binding.SUM) -> str:
        """In brackets, unless it binds at least so tightly."""
        return self._write(term).within(binding)

    def table_lines(self) -> list[str]:
        tables = list(self._tables.items())
        return [self._by_pattern(name, values) or f"{name} = {self._listed(values)}" for values, name in tables]

    def _by_pattern(self, name: str, rows: Any) -> str | None:
        """A long table with two values, which says whether the label y is above threshold j, or has tag j."""
        if len(rows) <= _FEW_ROWS or isinstance(rows[0], Affine):
            return None
        width = len(rows[0])
        low, high = rows[0][0], rows[-1][0]
        patterns = {
            ("j < y", "j < y"): lambda y, j: j < y,
            (
                f"the {width} binary digits of y have a 1 in place j from the left",
                rf"\text{{the {width} binary digits of }} y \text{{ have a 1 in place }} j \text{{ from the left}}",
            ): lambda y, j: len(rows) == 2**width and y >> (width - 1 - j) & 1,
        }
        for spellings, holds in patterns.items():
            if all(x == (high if holds(y, j) else low) for y, row in enumerate(rows) for j, x in enumerate(row)):
                one, other = self._listed(high), self._listed(low)
                return self._choose(
                    f"{name}[y][j] = {one} if {spellings[0]}, and {other} otherwise",
                    rf"{name}_{{yj}} = {one} \text{{ if }} {spellings[1]}, \text{{ and }} {other} \text{{ otherwise}}",
                )
        return None

    def _choose(self, text: str, latex: str) -> str:
        return latex if self._latex else text

    def _write(self, term: Term) -> Written:
        writers = {
            INDEX: lambda term: Written(str(term.value), Binding.ATOM),
            NUMBER: self._number,
            TABLE: self._table,
            SYMBOL: self._symbol,
            SUM: self._sum,
            SCALED: self._scaled,
            FAMILY: self._summed_family,
            CALL: self._call,
        }
        return writers[term.head](term)

    def _number(self, term: Term) -> Written:
        value: Any = term.value
        if value.terms:
            return self._write(self._recogniser.numbers.term(value))
        size = abs(value.constant)
        return Written(
            self._rational(size), Binding.ATOM if size.denominator == 1 else Binding.PRODUCT, size != value.constant
        )

    def _rational(self, x: Fraction) -> str:
        """A long decimal, or a sum of them, is shown as the float that it came from."""
        if x.denominator > 1000 and 1e-4 <= x < 1e9 and (x.denominator > 10**12 or Fraction(repr(float(x))) == x):
            return repr(float(x))
        if x.denominator > _LONGEST_DENOMINATOR and x < 1e-4 and Fraction(repr(float(x))) == x:  # such as an epsilon
            digits, exponent = repr(float(x)).split("e")
            scale = f"10^{{{int(exponent)}}}"
            return self._choose(f"{digits}e{int(exponent)}", scale if digits == "1" else rf"{digits} \cdot {scale}")
        return latex_number(x) if self._latex else number_text(x)

    def _indexed(self, name: str, indices: tuple[Term, ...]) -> str:
        if not indices:
            return name
        letters = [str(i.value) for i in indices]
        return self._choose(name + "".join(f"[{i}]" for i in letters), f"{name}_{{{''.join(letters)}}}")

    def _symbol(self, term: Term) -> Written:
        name = str(term.value)
        if self._latex and name[1:]:
            name = f"{name[0]}_{{{name[1:]}}}"
        return Written(self._indexed(name, term.children), Binding.ATOM)

    def _table(self, term: Term) -> Written:
        values: Any = term.value
        # A table with no positive entry is written as the negative of another, as is one whose negative is known.
        opposite = _negated(values)
        negative = opposite in self._tables or (values not in self._tables and self._has_no_minus(opposite))
        if negative:
            values = opposite
        if values == tuple(Affine(None, Fraction(i)) for i in range(len(values))):
            return Written(str(term.children[0].value), Binding.ATOM, negative)
        if len(term.children) == 2 and _is_identity(values):
            first, second = (i.value for i in term.children)
            return Written(f"[{second} = {first}]", Binding.ATOM, negative)
        count = len(self._tables)
        name = self._tables.setdefault(
            values, _TABLE_NAMES[count % len(_TABLE_NAMES)] + "'" * (count // len(_TABLE_NAMES))
        )
        return Written(self._indexed(name, term.children), Binding.ATOM, negative)

    def _has_no_minus(self, values: Any) -> bool:
        if isinstance(values, Affine):
            return self._recogniser.numbers.has_no_minus(values)
        return all(map(self._has_no_minus, values))

    def _listed(self, values: Any) -> str:
        if isinstance(values, Affine):
            return self(Term(NUMBER, values))
        items = list(map(self._listed, values[:_LONGEST_LIST]))
        if len(values) > _LONGEST_LIST:
            items.append(self._choose("...", r"\dots"))
        return f"({', '.join(items)})"

    def _sum(self, term: Term) -> Written:
        # A positive rational leads. After it come the terms that are added, and then those that are subtracted.
        constant, *others = term.children
        leads = constant.head == NUMBER and not constant.value.terms and constant.value.constant > 0
        ordered = term.children if leads else [*others, constant]
        parts = [part for part in map(self._write, ordered) if part.text != "0"]
        if len(parts) < 2:
            return parts[0] if parts else Written("0", Binding.ATOM)
        parts.sort(key=lambda part: part.negative)
        text = "-" * parts[0].negative + parts[0].text
        for part in parts[1:]:
            if part.negative or part.text.startswith("-"):
                text += f" - {part.text.removeprefix('-')}"
            else:
                text += f" + {part.text}"
        return Written(text, Binding.SUM)

    def _scaled(self, term: Term) -> Written:
        coefficient, factor = map(self._write, term.children)
        if coefficient.text == "0":
            return coefficient
        negative = coefficient.negative != factor.negative
        if coefficient.text == "1" and (factor.binding > Binding.SUM or not negative):
            return Written(factor.text, factor.binding, negative)
        if coefficient.text == "1":
            return Written(f"({factor.text})", Binding.ATOM, negative)
        return self._product([coefficient, factor], negative)

    def _product(self, factors: list[Written], negative: bool) -> Written:
        texts = [factor.unsigned().within(Binding.PRODUCT) for factor in factors]
        text = texts[0]
        for following in texts[1:]:
            text += self._choose("*", r" \cdot " if following[0].isdigit() else " ") + following
        return Written(text, Binding.PRODUCT, negative)

    def _range(self, family: Term) -> str:
        letter, end = family.value
        unequal = self._choose("!=", r"\ne")
        conditions = [f"{letter} {unequal} {i.value}" for i in family.children[1:]]
        if end != self._recogniser.visible:
            conditions.insert(0, f"{letter} < {end}")
        return ", ".join(conditions) or str(letter)

    def _over(self, operator: str, family: Term, body: str) -> str:
        over = self._range(family)
        if self._latex:
            return rf"\{operator}_{{{over}}} {body}"
        return f"{operator}_{over} {body}" if over.isalpha() else f"{operator}_{{{over}}} {body}"

    def _summed_family(self, family: Term) -> Written:
        """A common coefficient goes outside the sum."""
        coefficient, body = family.children[0].children
        if coefficient.head == TABLE and family.value[0] in [i.value for i in coefficient.children]:
            inside = self._write(family.children[0])
            return Written(self._over("sum", family, inside.text), Binding.FAMILY, inside.negative)
        scale = self._write(coefficient)
        inside = self._write(body)
        total = self._over("sum", family, inside.unsigned().within(Binding.FAMILY))
        if scale.text != "1":
            total = self._product([scale, Written(total, Binding.ATOM)], negative=False).text
        return Written(total, Binding.FAMILY, scale.negative != inside.negative)

    def _member(self, item: Term, name: str) -> str:
        """One entry of a list of arguments, which may stand for a family of them."""
        if item.head != FAMILY:
            return self(item)
        if name in _EXTREMES:
            return self._over(name, item, self(item.children[0], Binding.FAMILY))
        return self(item.children[0]) + self._choose(" for ", " : ") + self._range(item)

    def _call(self, term: Term) -> Written:
        name, parameter = term.value
        args = term.children
        if name in _EXTREMES and len(args) == 1:
            return Written(self._member(args[0], name), Binding.FAMILY)
        if name == PRODUCT:
            factors = list(map(self._write, args))
            return self._product(factors, sum(factor.negative for factor in factors) % 2 == 1)
        notation = NOTATIONS[name]
        template = notation.latex if self._latex else notation.text
        fields = {"all": ", ".join(self._member(arg, name) for arg in args)} if "{all}" in template else {}
        operands = [] if fields else list(map(self._write, args))
        negative = name == "fraction" and operands[0].negative != operands[1].negative
        for position, operand in enumerate(operands):
            shown = operand.unsigned() if name in (SQUARE, "fraction") else operand
            fields[f"x{position}"] = shown.within(Binding.SUM)
            fields[f"atom{position}"] = shown.within(Binding.ATOM)
        if parameter is not None:
            fields["e"] = number_text(parameter)
            fields["exponent"] = fields["e"] if parameter.denominator == 1 and parameter > 0 else f"({fields['e']})"
        return Written(template.format(**fields), notation.binding, negative)

    def condition(self, item: Term) -> str:
        """A relation, or a family of them."""
        if item.head != FAMILY:
            return self(item)
        return self(item.children[0]) + self._choose(" for all ", r" \text{ for all } ") + self._range(item)


def _negated(values: Any) -> Any:
    return -values if isinstance(values, Affine) else tuple(map(_negated, values))


def _is_identity(rows: Any) -> bool:
    return all(not x.terms and x.constant == (i == j) for i, row in enumerate(rows) for j, x in enumerate(row))
