"""For each check of the kit, a component with the one fault that it looks for."""

import dataclasses

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import mcframe
from mcframe_smo import SMO
from mcframe_strategies import OneVsRest, Tree

#: Each broken class, with the check that must catch it and words that the failure must hold.
BROKEN = []


def breaks(check, words):
    def note(cls):
        BROKEN.append((cls, check, words))
        return cls

    return note


def variant(base, check, words, name, **members):
    """A subclass that differs from a sound component in these members."""
    globals()[name] = breaks(check, words)(type(name, (base,), {"__module__": __name__, **members}))


class Bell(mcframe.Kernel):
    positive_definite = density = True

    def __init__(self, gamma=0.5):
        self.gamma = gamma

    def validate(self):
        self.require_number("gamma", above=0)

    def __call__(self, X, Y):
        return np.exp(-self.gamma * cdist(X, Y, "sqeuclidean"))


def formula(check, words, name, function, **members):
    variant(Bell, check, words, name, __call__=lambda self, X, Y: function(X, Y), **members)


bell = Bell()
formula("shape", "shape (3, 7) for 7 and 3 rows", "Transposed", lambda X, Y: bell(Y, X))
formula("shape", "NaN or infinite", "Singular", lambda X, Y: 1 / cdist(X, Y))
formula("rows-untouched", "after the call", "InPlace", lambda X, Y: bell(np.multiply(X, 2, out=X), 2 * Y))
formula("symmetry", "for k(y, x)", "Lopsided", lambda X, Y: bell(X, 2 * Y))
formula("blocking", "in a block of", "BlockMean", lambda X, Y: np.exp(-cdist(X, Y) / cdist(X, Y).mean()))
formula("positive-definite", "an eigenvalue of -", "Cubic", lambda X, Y: np.exp(-(cdist(X, Y) ** 3)))
formula("density", "the value -", "Wave", lambda X, Y: np.sinc(cdist(X, Y)))
formula("density", "further along", "Ring", lambda X, Y: np.exp(-((cdist(X, Y) - 1) ** 2)))
formula(
    "sparse-rows",
    "from sparse rows",
    "Pattern",
    lambda X, Y: (X != 0).astype(float) @ Y.T if sparse.issparse(X) else X @ Y.T,
    takes_sparse=True,
)
formula(
    "changed-parameter",
    "the same model for every searched value of gamma",
    "FixedWidth",
    bell,
    search_space=lambda self, context: {"gamma": [0.1, 1]},
)
variant(Bell, "diagonal", "from diagonal()", "ZeroDiagonal", diagonal=lambda self, X: np.zeros(len(X)))
variant(Bell, "log-form", "exp(log(X, Y))", "BaseTen", log=lambda self, X, Y: np.log10(self(X, Y)))
variant(
    Bell,
    "log-form",
    "exp(log(X, Y))",
    "FixedLog",
    log=lambda self, X, Y: np.log(Bell()(X, Y)),
    search_space=lambda self, context: {"gamma": [0.5, 1]},
)
variant(Bell, "resolve", "self.gamma", "SelfResolving", resolve=lambda self, X, w: self.set_params(gamma=X.var()))
variant(Bell, "search-space", "'gama' is not", "Typo", search_space=lambda self, context: {"gama": [1]})
variant(Bell, "search-space", "refuses gamma=0", "FromZero", search_space=lambda self, context: {"gamma": [0, 1]})


@breaks("parameters", "self.gamma is not the argument")
class Renaming(Bell):
    def __init__(self, gamma=0.5):
        self.width = gamma


@breaks("parameters", "uses its arguments")
class Computing(Bell):
    def __init__(self, gamma=0.5):
        self.gamma = gamma / 2


@breaks("parameters", "gamma has no default")
class Demanding(Bell):
    def __init__(self, gamma):
        self.gamma = gamma


@breaks("cloning", "a clone has another salt")
class Salted(Bell):
    def __init__(self, gamma=0.5):
        self.gamma, self.salt = gamma, np.random.default_rng().random()


@mcframe.compiled
def _single_is_wrong(values, parameters):
    for i in range(values.size):
        values[i] = np.exp(-values[i] * 8 / values.itemsize)


class Profiled(mcframe.DistanceKernel):
    def profile(self, values):
        return np.exp(-values)


variant(Profiled, "fast-path", "in float32", "BadSingle", compiled_profile=lambda self: (_single_is_wrong, []))
variant(Profiled, "fast-path", "is not compiled", "Uncompiled", compiled_profile=lambda self: (np.exp, []))
variant(Profiled, "fast-path", "in float64", "TwoFormulas", __call__=lambda self, X, Y: bell(X, Y))


def answering(check, words, name, change):
    """A solver that changes fields of the right answer."""

    def solve(self, problem, start=None):
        solution = SMO.solve(self, problem, start)
        return dataclasses.replace(solution, **change(solution))

    variant(SMO, check, words, name, solve=solve)


answering("feasibility", "where the bound is", "Overshooting", lambda s: {"alpha": 1.01 * s.alpha})
answering("feasibility", "sums of", "Unbalanced", lambda s: {"alpha": s.alpha * (np.arange(24) != s.alpha.argmax())})
answering("optimality", "a violation of", "Shy", lambda s: {"alpha": 0.9 * s.alpha})
answering("objective", "reported on the problem", "Maximising", lambda s: {"objective": -s.objective})
answering("objective", "at the minimum", "Idle", lambda s: {"alpha": 0 * s.alpha, "objective": 0.0})
answering("multipliers", "off the gradient", "BiasForMultiplier", lambda s: {"multipliers": -s.multipliers})
answering("status", "which is not convex", "Boastful", lambda s: {"status": "optimum"})
answering("status", "at a violation of", "NeverGivingUp", lambda s: {"status": "stationary point"})


@breaks("deadline", "no call")
class Deaf(SMO):
    def solve(self, problem, start=None):
        own = mcframe.DualProblem(problem.gram, problem.groups, np.minimum(problem.upper, 1e3), problem.coupling)
        return problem.solution(super().solve(own, start).alpha, 1, self.tol)


@breaks("deadline", "calls of violation()")
class Endless(SMO):
    def solve(self, problem, start=None):
        alpha = np.zeros(len(problem.gram))
        while problem.violation(alpha, alpha - 1) > self.tol:
            pass


@breaks("deadline", "calls of out_of_time()")
class Stubborn(SMO):
    def solve(self, problem, start=None):
        while True:
            problem.out_of_time()


@breaks("warm-start", "a violation of")
class Trusting(SMO):
    def solve(self, problem, start=None):
        return super().solve(problem) if start is None else problem.solution(start, 0, self.tol)


class Means(mcframe.BinaryClassifier):
    """The nearer mean wins."""

    uses_kernel = False

    def fit(self, task):
        X = task.X.toarray() if sparse.issparse(task.X) else task.X
        sides = [task.signs > 0, task.signs < 0]
        self.means_ = np.array([np.average(X[side], axis=0, weights=self.weights(task)[side]) for side in sides])
        return self

    def weights(self, task):
        return task.weights

    def decision_function(self, X):
        return cdist(X.toarray() if sparse.issparse(X) else X, self.means_) @ [-1, 1]


def deciding(check, words, name, function):
    variant(
        Means, check, words, name, decision_function=lambda self, X: function(self, Means.decision_function(self, X))
    )


deciding("two-classes", "0 of 48 rows right", "Backwards", lambda self, values: -values)
deciding("batches", "alone", "Standardising", lambda self, values: values / np.abs(values).max())
deciding("read-only-prediction", "Keeping.last_", "Keeping", lambda self, v: vars(self).setdefault("last_", 0) + v)
deciding("determinism", "a second fit", "Noisy", lambda self, values: values + np.random.default_rng().random())
variant(Means, "weights", "with weights of", "Unweighted", weights=lambda self, task: np.ones(task.signs.size))
variant(
    Means, "sparse-input", "on sparse rows", "DenseOnly", decision_function=lambda s, X: cdist(X, s.means_) @ [-1, 1]
)


@breaks("scikit-learn", "check_fit2d_1feature")
class TwoFeatures(Means):
    def weights(self, task):
        assert task.X.shape[1] > 1
        return task.weights


@breaks("model-file", "rule_")
class HoldingCode(Means):
    def fit(self, task):
        self.rule_ = np.sign
        return super().fit(task)


def scoring(check, words, name, change):
    variant(OneVsRest, check, words, name, scores=lambda self, batch: change(OneVsRest.scores(self, batch)))


scoring("scores", "shape (72,)", "Winners", lambda scores: scores.argmax(axis=1))
scoring("scores", "infinite", "Eliminating", lambda scores: np.where(scores > 0, scores, -np.inf))
scoring("many-classes", "with 5 classes", "FourAtMost", lambda scores: scores - 9 * (np.arange(scores.shape[1]) > 3))
scoring("sensitivity", "100 times, against 1", "Percent", lambda scores: 100 * scores)
variant(
    OneVsRest,
    "probabilities",
    "as a row's sum",
    "Unnormalised",
    has_probabilities=True,
    probabilities=lambda self, batch: np.exp(self.scores(batch)),
)


@breaks("labels", "with the labels")
class LargestFirst(OneVsRest):
    """Takes the classes to come largest first."""

    def fit(self, workspace):
        super().fit(workspace)
        self.rank_ = np.argsort(-np.bincount(workspace.labels), kind="stable")

    def scores(self, batch):
        return super().scores(batch)[:, self.rank_]


@breaks("unbeaten-wins", "another class won")
class Margins(mcframe.PairwiseStrategy):
    unbeaten_wins = True

    def decide(self, matches):
        first, second, margins = matches.play_all()
        positions = np.eye(matches.n_classes)
        return margins.T @ (positions[first] - positions[second])


@mcframe.hookimpl
def mcframe_classifiers():
    return {"means": Means, "holding-code": HoldingCode}


@breaks("files", "two different models of max-wins gave the same files")
class Forgetful(mcframe.Exporter):
    def files(self, model):
        return {"": model.rule.encode()}


@breaks("batched", "from solve_all for problem")
class OneBoundForAll(SMO):
    def solve_all(self, problems):
        return super().solve_all(dataclasses.replace(problems, upper=np.full_like(problems.upper, problems.upper[0])))


@breaks("lazy-evaluation", "12 machines per row were evaluated")
class EagerTree(Tree):
    def scores(self, batch):
        values = batch.decisions(self.machines_)
        known = {"n_rows": batch.n_rows, "decisions": lambda _, rows, which: values[rows][:, which]}
        return super().scores(type("Known", (), known) if len(self.machines_) > 1 else batch)


@breaks("objects", "NaN or infinite")
class SharedLetters(mcframe.Kernel):
    takes_objects = True

    def __call__(self, X, Y):
        counts = [np.array([[text.count(letter) for letter in "acegnot"] for text in side]) for side in (X, Y)]
        left, right = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in counts)
        return left @ right.T


@breaks("objects", "from the list")
class ByBlock(SharedLetters):
    """Gives other values when both sides are one array."""

    def __call__(self, X, Y):
        return np.array([[len(set(a) & set(b)) for b in Y] for a in X]) * (1.0 if X is Y else 0.01)


@breaks("batched", "from solve_all for problem 6")
class FirstOfPath(SMO):
    def solve_all(self, problems):
        first = problems.upper[: problems.upper.size // len(problems.C)]
        return super().solve_all(dataclasses.replace(problems, upper=np.tile(first, len(problems.C))))


@breaks("lazy-evaluation", "78 machines per row were evaluated")
class EagerLadder(mcframe.PairwiseStrategy):
    """Plays every match, and uses only those of the winner so far against the next class."""

    def decide(self, matches):
        first, second, margins = matches.play_all()
        table, rows = np.zeros((matches.n_classes, matches.n_classes, matches.n_rows)), np.arange(matches.n_rows)
        table[first, second], winner = margins, np.zeros(matches.n_rows, int)
        for other in range(1, matches.n_classes):
            winner = np.where(table[winner, other, rows] >= 0, winner, other)
        return np.eye(matches.n_classes)[winner]


@breaks("probabilities", "as a row's sum")
class UnnormalisedWhenAsked(OneVsRest):
    def probabilities(self, batch):
        return np.exp(self.scores(batch))
