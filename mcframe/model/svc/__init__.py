"""scikit-learn's ``SVC`` and ``NuSVC``, as shells round an estimator of built-in components.

This is the one folder of the core that names the parameters of plugins, since translating them is its job.
"""
