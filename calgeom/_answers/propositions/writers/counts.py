"""The proofs for a link that counts, which list none of its regions."""

from calgeom._answers.propositions.certified import Certified, read_rows, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph, Table, details
from calgeom._answers.propositions.notation import decimal, numeral, vector
from calgeom._answers.propositions.optimality import target_risks
from calgeom._answers.propositions.writers.given_link import tightness
from calgeom._answers.propositions.writers.reductions import Writer, term_blocks
from calgeom._kernel.expression import affine_value, evaluate
from calgeom._kernel.intervals import INTERVALS, exactly
from calgeom._kernel.refutation.signs import predicted_on_corner, risks_by_score
from calgeom._model.certificate import affine_json
from calgeom._provers.common.ordered_count import regions_of_count


def write_count_of_terms(write: Writer, c: Certified) -> list[Block]:
    terms = c.proof["terms"]
    has_bound = any(term["regret_constant"] is not None for term in terms)
    constant = ", and the largest of their constants bounds the regret" if has_bound else ""
    blocks: list[Block] = [
        Paragraph(
            rf"The scores fall into {len(terms)} groups $u^{{j}}$, and $c_{{j}}(y)$ is the class of label $y$ in one. "
            r"Up to a constant for each label, $\psi_{y}(u) = \sum_{j} \psi^{j}_{c_{j}(y)}(u^{j})$. Term $j$ has a "
            r"loss $L^{j}$ and a link with two predictions, $0$ and $1$, and the whole link counts the terms that "
            r"predict $1$. Let $D_{j}(y) = L^{j}_{c_{j}(y) 0} - L^{j}_{c_{j}(y) 1}$. Entry by entry "
            r"$D_{j} \ge D_{j + 1}$, and $L_{j} - L_{j + 1} = w_{j} D_{j}$ with $0 \le w_{j} \le 1$."
        ),
        Paragraph(
            r"Fix $p$. Then $p \cdot D_{j}$ is positive just for $j < s$, for some $s$, and so $s$ is optimal. Let the "
            r"link predict $t < s$; the case $t > s$ is alike. Its target regret is at most "
            r"$\sum_{t \le j < s} p \cdot D_{j}$. At least $s - t$ of the first $s$ terms predict $0$, each with the "
            r"regret $p \cdot D_{j}$. As these fall with $j$, they add up to no less. So the target regret is at most "
            "the sum of the terms' target regrets."
        ),
        *(_domain(c) if "minimisers" in c.proof else []),
        Continuation(
            "The surrogate regret is the sum of the terms' surrogate regrets. So the whole is calibrated if each term "
            f"is{constant}."
        ),
    ]
    return [*blocks, *term_blocks(write, c), *tightness(c)]


def _domain(c: Certified) -> list[Block]:
    pairs = list(dict.fromkeys(tuple(read_vector(side["u"]) for side in pair) for pair in c.proof["minimisers"]))
    conclusion = "Together those scores lie in the domain, which therefore does not raise the least risk."
    if len(pairs) > 1:
        opening = "The certificate gives scores that minimise each term's risk, one for $j < s$ and one for the rest."
        return [Citation(f"{opening} {conclusion}")]
    low, high = map(vector, pairs[0])
    opening = rf"The risk of term $j$ is least at $u^{{j}} = {high}$ if $j < s$, and otherwise at $u^{{j}} = {low}$."
    return [Continuation(f"{opening} {conclusion}")]


def write_ordered_count(write: Writer, c: Certified) -> list[Block]:
    assert c.link is not None
    walls = list(read_rows(c.link["count"]))[:: -1 if c.proof["reversed"] else 1]
    regions = [{"prediction": t, "rows": list(map(affine_json, rows))} for t, rows in regions_of_count(walls)]
    inner = Certified(c.document | {"link": c.link | {"count": [], "regions": regions}, "proof": c.proof["proof"]})
    order = "last" if c.proof["reversed"] else "first"
    text = (
        f"On the domain, the scores that the link counts are always the {order} ones. So it predicts $t$ just where "
        f"it counts the {order} $t$ scores and no other. That takes two inequalities, which are its regions below."
    )
    return [Paragraph(text), *write(inner)]


def write_count_of_signs(c: Certified) -> list[Block]:
    p, u, v = (read_vector(c.proof[name]) for name in "puv")
    psi = c.claim.psi
    risks = risks_by_score(psi, p)
    at_u, at_v = (evaluate(psi.nodes, list(map(exactly, point)), INTERVALS) for point in (u, v))
    t = predicted_on_corner(psi, c.claim.given_link(), u, v)

    def table() -> list[Block]:
        alike: dict[tuple[str, ...], list[int]] = {}
        for i, risk in risks.items():
            fall = affine_value(risk, at_v, INTERVALS) - affine_value(risk, at_u, INTERVALS)
            cells = numeral(v[i]), numeral(u[i]), decimal(fall.low)
            alike.setdefault(cells, []).append(i)
        rows = [[_scores(own), *(f"${cell}$" for cell in cells)] for cells, own in alike.items()]
        return [Table(["$j$", "$a$", "$b$", r"$R_{j}(a) - R_{j}(b)$, about"], rows)]

    return [
        Paragraph(
            rf"Take $p = {vector(p)}$. {target_risks(c, p, 'p')} The surrogate risk is a sum "
            r"$\sum_{j} R_{j}(u_{j})$ of convex functions, up to a constant. For each score there are numbers $a$ and "
            "$b$ with $R_{j}(b) < R_{j}(a)$, where $a$ lies between the link's threshold and $b$."
        ),
        *details(0, table, "The certificate lists them."),
        Continuation(
            r"By convexity, $R_{j} \ge R_{j}(a)$ on the other side of the threshold. So moving $u_{j}$ from there to "
            "$b$ lowers the risk, and some minimising sequence keeps each score on the side of its $b$. There the link "
            f"predicts ${c.column(t)}$, which is not optimal."
        ),
    ]


def _scores(numbers: list[int]) -> str:
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return rf"${numbers[0]}, \dots, {numbers[-1]}$"
    return ", ".join(f"${j}$" for j in numbers)
