from .async_client import AsyncClient as AsyncClient
from .connection import connect as connect
