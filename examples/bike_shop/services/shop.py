"""The shop's MCP server: prices, stock and bookings, kept in memory."""

from itertools import count
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

Bike = Literal["city", "mountain", "electric"]
TourName = Literal["harbour", "vineyards", "ridge"]


class Quote(BaseModel):
    price: float
    in_stock: bool


class Booking(BaseModel):
    reference: str
    item: str
    price: float


class Tour(BaseModel):
    name: TourName
    kilometres: int
    hilly: bool
    price: float


DAILY_RATE = {"city": 12, "mountain": 20, "electric": 28}
TOURS = [
    Tour(name="harbour", kilometres=12, hilly=False, price=18),
    Tour(name="vineyards", kilometres=30, hilly=False, price=35),
    Tour(name="ridge", kilometres=45, hilly=True, price=40),
]
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("shop", log_level="WARNING")
fleet = {"city": 40, "mountain": 15, "electric": 10}
bookings: dict[str, Booking] = {}
numbers = count(101)


def book(item: str, price: float) -> Booking:
    booking = Booking(reference=f"B{next(numbers)}", item=item, price=price)
    bookings[booking.reference] = booking
    return booking


@server.tool(annotations=READ_ONLY)
async def quote_rental(bike: Bike, days: int) -> Quote:
    """The price of a rental, and whether such a bike is free."""
    rented = sum(booking.item == f"{bike} bike" for booking in bookings.values())
    return Quote(price=DAILY_RATE[bike] * days, in_stock=rented < fleet[bike])


@server.tool()
async def reserve_bike(bike: Bike, days: int) -> Booking:
    """Reserve a bike from today."""
    quote = await quote_rental(bike, days)
    if not quote.in_stock:
        raise ToolError(f"no {bike} bike is free")
    return book(f"{bike} bike", quote.price)


@server.tool(annotations=READ_ONLY)
async def list_tours() -> list[Tour]:
    """The guided tours on offer."""
    return TOURS


@server.tool()
async def book_tour(tour: TourName) -> Booking:
    """Book one place on a guided tour."""
    return book(f"{tour} tour", next(t.price for t in TOURS if t.name == tour))


@server.tool(annotations=READ_ONLY)
async def find_booking(reference: str) -> Booking:
    """Look a booking up."""
    if reference not in bookings:
        raise ToolError(f"there is no booking {reference}")
    return bookings[reference]


@server.tool()
async def cancel_booking(reference: str) -> Booking:
    """Cancel a booking. This cannot be undone."""
    return bookings.pop((await find_booking(reference)).reference)
