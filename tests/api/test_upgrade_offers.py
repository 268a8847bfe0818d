"""Java's HttpClient and `curl --http2` offer HTTP/2 with a plain request, and go on in HTTP/1.1 if it is declined."""

import http.client
import json
import socket

import pytest

OFFER = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABkAAQCAAAAAAIAAAAA"}


@pytest.mark.parametrize("rows", [2, 30_000])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_loses_neither_the_body_nor_the_connection(sqlite_served, rows, chunked):
    connection = http.client.HTTPConnection("127.0.0.1", sqlite_served.base_url.port, timeout=30)
    body = b"a,b\n" + b"1,2\n" * rows
    for _ in range(2):
        connection.request("POST", "/v1/datasets", iter([body[:5], body[5:]]) if chunked else body, OFFER)
        reply = connection.getresponse()
        assert (reply.status, json.load(reply).get("rows"), reply.will_close) == (201, rows, False)
    connection.close()


def test_offers_that_share_a_packet_with_their_bodies_are_answered_in_turn(sqlite_served):
    def request(connection, rows):
        body = b"a,b\n" + b"1,2\n" * rows
        fields = b"Host: localhost\r\nUpgrade: h2c\r\nConnection: %s\r\nContent-Length: %d" % (connection, len(body))
        return b"POST /v1/datasets HTTP/1.1\r\n%s\r\n\r\n%s" % (fields, body)

    with socket.create_connection(("127.0.0.1", sqlite_served.base_url.port), 30) as caller:
        caller.sendall(request(b"upgrade", 3) + request(b"upgrade, close", 4))
        answers = caller.makefile("rb").read()
    assert answers.count(b"HTTP/1.1 201") == 2 and answers.index(b'"rows":3') < answers.index(b'"rows":4')
