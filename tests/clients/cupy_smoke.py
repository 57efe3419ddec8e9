# pip: cupy-cuda13x[ctk]
import cupy as cp

numbers = cp.arange(1000)
assert int((numbers * numbers).sum()) == 999 * 1000 * 1999 // 6
