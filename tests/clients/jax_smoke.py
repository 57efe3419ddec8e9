# pip: jax[cuda13]
import jax
import numpy as np

assert jax.default_backend() == "gpu"
assert int(jax.jit(lambda x: (x * x).sum())(np.arange(100, dtype="i4"))) == 99 * 100 * 199 // 6
