from bridge.sources.fetchers import is_refusal as is_refusal  # SHIM
from bridge.sources.fetchers import timestamp as timestamp  # SHIM
