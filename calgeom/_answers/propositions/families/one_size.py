"""The proofs for one n and many values of the parameters. Each follows the theorem of the same name in the checker."""

from collections.abc import Sequence

from calgeom._answers.propositions.bends import curvature_blocks
from calgeom._answers.propositions.certified import from_kernel
from calgeom._answers.propositions.document import Block, Continuation, Items, Paragraph, Table
from calgeom._answers.propositions.families.setting import Setting, vector
from calgeom._answers.propositions.families.statement import link_notation
from calgeom._answers.propositions.formulas.algebra import Factor, Formula, Kind, Unwritable, total
from calgeom._answers.propositions.formulas.calculus import expanded, shortest
from calgeom._answers.propositions.formulas.polynomials import multiplied_out
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.arguments import GOALS
from calgeom._answers.propositions.inequalities.blocks import display, written
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.lemmas import lemmas, lemmas_under_p
from calgeom._answers.propositions.moves import Vertex, cut_blocks, fall_blocks, region_of
from calgeom._answers.propositions.notation import series
from calgeom._kernel.affine import Affine
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.ranges import NONNEGATIVE, UNIFORMLY_POSITIVE, Range
from calgeom._kernel.calculus.rewriting import substitute
from calgeom._kernel.calculus.signs import is_nonnegative
from calgeom._kernel.calculus.terms import ZERO, Term
from calgeom._kernel.expression import affine_value, evaluate
from calgeom._kernel.families.comparison import Means, cell_vertices
from calgeom._kernel.families.family import Cell
from calgeom._kernel.families.one_size import OneSize, dot
from calgeom._kernel.families.smooth import cut_vertices, is_wrong, read_excess
from calgeom._kernel.improvement.charts import coordinate, values
from calgeom._kernel.numbers import Json
from calgeom._model.closed_forms.regions import irredundant


def _where(setting: Setting, n: int, t: int, rows: Sequence[Affine]) -> str:
    notation = link_notation(setting, n)
    own = list(map(from_kernel, rows))
    region = notation.conjunction(irredundant(notation, own) or own)
    return f"Where ${region}$, the link may predict ${t}$" if region else f"The link may always predict ${t}$"


def _vector(setting: Setting, entries: Sequence[Term]) -> str:
    return vector(map(setting.of_term, entries))


def _rescaled(p: Sequence[Term]) -> Sequence[Term]:
    """A nonnegative vector without the factor that its entries have in common, if that leaves plain numbers."""
    first = next(filter(None, p))
    ratios = [x / first for x in p]
    return ratios if all(x.rational is not None for x in ratios) else p


def _weights(setting: Setting, p: Sequence[Term]) -> dict[str, Formula]:
    return {str(y): shortest(setting.of_term(x)) for y, x in enumerate(p) if x}


def _region(setting: Setting, size: OneSize, rows: Sequence[Affine], entry: Json) -> Region:
    return region_of(entry["chart"], size.program, rows, setting.constants(setting.members_like(size.cell)))


def _curvature(setting: Setting, size: OneSize) -> list[Block]:
    losses = setting.losses_at(size.n)
    return curvature_blocks(losses, list(map(str, range(size.n))), setting.constants(size.cell))


def write_cuts(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    size = OneSize(setting.family, cell)
    pieces = [(t, rows, proof["pieces"][j]["cuts"]) for j, (t, rows) in size.pieces(proof).items()]

    def write() -> list[Block]:
        blocks: list[Block] = []
        for t, rows, cuts in pieces:
            for cut in cuts:
                excess = read_excess(size, cut["excess"])
                terms = [
                    x * Factor(Kind.UNIT_VECTOR, name=f"p_{{{y}}}").formula
                    for y, x in _weights(setting, excess).items()
                ]
                blocks.append(
                    Paragraph(rf"{_where(setting, size.n, t, rows)}. Take $\ell(p) = {latex(total(terms))}$.")
                )
                vertices = []
                for vertex in cut_vertices(size, excess):
                    p = [ZERO + vertex.weights.get(y, 0) for y in range(size.n)]
                    vertices.append(Vertex(_weights(setting, p), shortest(setting.of_term(vertex.excess))))
                blocks += cut_blocks(
                    setting.losses_at(size.n), _region(setting, size, rows, cut), cut["proof"], vertices
                )
        return blocks

    all_cuts = [cut["proof"] for _, _, cuts in pieces for cut in cuts]
    instead = (
        f"For each region of the link, the certificate gives such functions and their moves, {len(all_cuts)} in all."
    )
    closing = (
        "In each region, the target regret of the prediction is at most a nonnegative combination of the region's "
        r"functions $\ell$. So it is at most a multiple of $\sqrt{\Delta}$, and $\Delta$ is bounded away from $0$ "
        "wherever the link predicts wrongly."
    )
    listed = written(write, instead, len(all_cuts) * size.n)
    return [*lemmas(all_cuts), *listed, Paragraph(closing), *_curvature(setting, size)]


def write_improvement(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    size = OneSize(setting.family, cell)
    p = size.read_distribution(proof["p"])
    toward = size.read_distribution(proof["toward"])
    pieces = size.pieces(proof)
    wrong = sorted({t for t, _ in pieces.values() if is_wrong(size, t, p, toward)})
    others = [(t, rows, proof["pieces"][j]["cut"]) for j, (t, rows) in pieces.items() if t not in wrong]

    def write() -> list[Block]:
        words = f"Let $p$ be proportional to ${_vector(setting, p)}$"
        if toward != p:
            words += f", and let $p'$ be $p$ moved a little towards a multiple of ${_vector(setting, toward)}$"
        else:
            words += ", and $p' = p$"
        blocks: list[Block] = [
            Continuation(f"{words}. Under $p'$ it is wrong to predict {series(list(map(str, wrong)), 'or')}.")
        ]
        for t, rows, cut in others:
            blocks.append(Paragraph(f"{_where(setting, size.n, t, rows)}."))
            region = _region(setting, size, rows, cut)
            blocks += fall_blocks(setting.losses_at(size.n), region, cut["proof"], _weights(setting, p))
        return blocks

    instead = (
        "The certificate gives a distribution $p$, another one $p'$ as near to it as we like, and a move for each "
        "region whose prediction may be right under $p'$."
    )
    closing = (
        r"So on those regions $\Delta$ is bounded away from $0$ under $p$. The losses are bounded below, so that "
        "holds under $p'$ too. Hence $R_{p'}$ approaches $H(p')$ only at scores whose prediction is wrong."
    )
    cuts = [cut["proof"] for _, _, cut in others]
    listed = written(write, instead, 3 * len(cuts))
    return [*lemmas_under_p(cuts), *listed, Paragraph(closing), *_curvature(setting, size)]


def write_comparison(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    size = OneSize(setting.family, cell)
    points = [size.read_vector(u, size.dim) for u in proof["points"]]

    def write() -> list[Block]:
        vectors = list(map(size.losses_at, points))
        rows = []
        for u, z in zip(points, vectors, strict=True):
            vertices = ", ".join(f"${_vector(setting, _rescaled(v))}$" for v in cell_vertices(size, vectors, z))
            rows.append([f"${_vector(setting, u)}$", f"${_vector(setting, z)}$", vertices])
        return [Table(["$u'$", r"$\psi(u')$", "the vertices $v$, up to scale"], rows)]

    return [
        Continuation(
            "Divide the distributions by which of the following score vectors $u'$ has the least risk. Each part is a "
            r"polytope, on which $\Delta \ge R_{p}(u) - R_{p}(u')$, and this is linear in $p$."
        ),
        *written(write, "The certificate lists the score vectors.", len(points) * size.n),
        Continuation(
            r"We show that, at each vertex $v$ and on each region of the link, $D = R_{v}(u) - R_{v}(u')$ is "
            "nonnegative, and is bounded away from $0$ unless the region's prediction is optimal under $v$. That is "
            "enough, since a prediction that is wrong under a mixture of vertices is wrong under one of them. Each "
            "lower bound below comes from replacing every maximum by a weighted mean of its arguments."
        ),
        *written(lambda: _comparisons(setting, size, proof), "The certificate has the weights."),
    ]


def _comparisons(setting: Setting, size: OneSize, proof: Json) -> list[Block]:
    vectors = [size.losses_at(size.read_vector(u, size.dim)) for u in proof["points"]]
    vertices = [(z, _rescaled(v)) for z in vectors for v in cell_vertices(size, vectors, z)]
    blocks: list[Block] = []
    for j, (t, rows) in size.pieces(proof).items():
        clauses: dict[str, str] = {}
        for (z, v), entry in zip(vertices, proof["pieces"][j], strict=True):
            floors = _floors(setting, size, v, entry["weights"])
            floor = total(floors[y] * weight for y, weight in _weights(setting, v).items())
            gap = shortest(multiplied_out(floor - setting.of_term(dot(v, z))))
            is_optimal = all(size.is_nonnegative(-regret) for regret in size.regrets(t, list(v)))
            goal = NONNEGATIVE if is_optimal else UNIFORMLY_POSITIVE
            if (found := argument(gap, _region(setting, size, rows, entry), goal, depth=0)) is None:
                raise Unwritable
            gap = found.equals or gap
            sign = "" if gap.rational is not None else f", which {GOALS[goal]}"
            clauses.setdefault(_vector(setting, v), rf"$D \ge {latex(gap)}${sign}")
        listed = "; ".join(f"at $v = {v}$, {clause}" for v, clause in clauses.items())
        blocks.append(Items([f"{_where(setting, size.n, t, rows)}. There, {listed}."]))
    return blocks


def write_minimiser(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    size = OneSize(setting.family, cell)
    p = size.read_distribution(proof["p"])
    u = size.read_vector(proof["u"], size.dim)
    losses = size.losses_at(u)

    def point() -> list[Block]:
        risks = [dot(column, p) for column in size.columns]
        regions = [(t, values(size.link.nodes, rows, u, size.box)) for t, rows in size.link.regions]
        predicted = [t for t, rows in regions if all(map(size.is_nonnegative, rows))]
        wrong = next((t for t in predicted if any(map(size.is_positive, size.regrets(t, p)))), size.link.otherwise)
        return [
            Continuation(
                rf"Let $p$ be proportional to $v = {_vector(setting, p)}$, and let $u^* = {_vector(setting, u)}$. Then "
                rf"$\psi(u^*) = {_vector(setting, losses)}$. Under $v$, the predictions' target losses are "
                f"${_vector(setting, risks)}$ in turn. At $u^*$ the link may predict ${wrong}$, which is not optimal."
            )
        ]

    def bound() -> list[Block]:
        floors = _floors(setting, size, p, proof["weights"])
        lines = [rf"\psi_{{{y}}}(u) \ge {latex(x)}" for y, x in floors.items()]
        least = expanded(total(floors[y] * weight for y, weight in _weights(setting, p).items()))
        return [
            Continuation("A maximum is at least any weighted mean of its arguments. So for every $u$,"),
            display(lines),
            Continuation(rf"Hence $R_{{v}}(u) \ge {latex(least)}$, which is at least $R_{{v}}(u^*)$."),
        ]

    return [
        *written(point, "The certificate gives a distribution $p$, and scores $u^*$ whose prediction may be wrong."),
        *written(bound, "The certificate bounds each maximum below by a weighted mean of its arguments.", size.n),
        Continuation("So $u^*$ minimises $R_{p}$, and the link fails."),
    ]


def _floors(setting: Setting, size: OneSize, p: Sequence[Term], weights: list[list[str]]) -> dict[str, Formula]:
    """For each label that has probability, its loss with the proof's means in place of the maxima."""
    variables = [coordinate(i) for i in range(size.dim)]
    means = Means(box(size.cell.sides | dict.fromkeys(variables, Range())), weights)
    x = evaluate(size.psi.nodes, [*(variable.term for variable in variables), *size.cell.parameters], means)
    floors = {}
    for y in (y for y in range(size.n) if p[y]):
        loss = affine_value(size.psi.outputs[y], x, means)
        floor = substitute(loss, dict.fromkeys(means.slacks, ZERO))
        if not is_nonnegative(means.box.range(loss - floor, is_nonnegative)):
            raise Unwritable  # only the sum over the labels is bounded
        floors[str(y)] = shortest(setting.of_term(floor, list(map(str, range(size.dim)))))
    return floors
