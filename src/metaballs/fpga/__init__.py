"""A metaball core for FPGAs: its Verilog, its bitstreams, a simulation and a bit-exact model.

The public names are listed in `__init__.pyi`. All but the model need the extra `fpga`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
