from rtpose_inference.benchmark.tables import Report as Report
from rtpose_inference.benchmark.tables import Row as Row
from rtpose_inference.benchmark.tables import Table as Table
