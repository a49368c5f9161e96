from rtpose_inference.benchmark.published import COMPARISONS as COMPARISONS
from rtpose_inference.benchmark.published import ERRORS as ERRORS
