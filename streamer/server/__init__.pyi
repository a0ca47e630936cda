from .access import Access as Access
from .offer import Offer as Offer
from .server import Server as Server
from .streams import Streams as Streams
