"""Fast multiclass support vector machines, built from plugins, and an honest comparison of them.

>>> import mcframe
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True)
>>> mcframe.make("adag", kernel="rbf", C=16).fit(X, y).predict(X[:2])
array([0, 0])
"""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi, and each is imported on first use: scikit-learn and numba take over a
# second to load, and `mcframe --help` needs neither.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
