from bridge.output.packaged_modules import _NAME as _NAME  # SHIM
from bridge.output.packaged_modules import MODULES_RECORD as MODULES_RECORD  # SHIM
from bridge.output.packaged_modules import digest as digest  # SHIM
from bridge.output.packaged_modules import read_record as read_record  # SHIM
from bridge.output.packaged_modules import render_record as render_record  # SHIM
