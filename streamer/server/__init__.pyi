from .access import Access as Access
from .server import Server as Server
from .streams import Limits as Limits
from .streams import Streams as Streams
