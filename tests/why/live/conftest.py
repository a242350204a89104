from tests.databases.conftest import db, launch
from tests.gpu.conftest import bare_gpu, gpu

__all__ = ["bare_gpu", "db", "gpu", "launch"]
