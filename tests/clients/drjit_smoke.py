# pip: drjit
import drjit as dr
from drjit.cuda import UInt32

numbers = dr.arange(UInt32, 5000)
assert dr.cumsum(numbers)[4999] == 4999 * 5000 // 2
assert dr.all(dr.arange(UInt32, 200) < 200)
