"""The two interfaces that hold the package together."""

from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from bayesridge.posterior.predictive import Predictive


@runtime_checkable
class Posterior(Protocol):
    """Anything that gives a predictive distribution for new rows."""

    def predict(self, X: ArrayLike) -> Predictive:
        """Return the predictive distribution at new rows.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit. An intercept needs no column.

        Returns
        -------
        Predictive
            The distribution of the linear predictor, and of a new observation, at each row.
        """


@runtime_checkable
class Learner(Protocol):
    """A frozen specification that turns data into a posterior."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Posterior:
        """Fit the data, and leave the learner unchanged.

        Parameters
        ----------
        X : (n, d)
            The inputs. A learner whose `Traits` say ``batched`` also takes leading replicate axes.
        y : (n,)
            The targets, likewise.

        Returns
        -------
        Posterior
            The fit, which the evaluators take.
        """


class PosteriorHolder:
    """A result that is taken for its ``posterior`` wherever one is wanted, as a table's fit is."""

    posterior: Any

    def __getattr__(self, name: str) -> Any:
        # Copying and unpickling ask for attributes before there is a posterior.
        if name.startswith("_") or name == "posterior":
            raise AttributeError(name)
        return getattr(self.posterior, name)


def unwrapped(value: Any) -> Any:
    """Return the posterior of a table's fit, and any other value as it is."""
    return value.posterior if isinstance(value, PosteriorHolder) else value
