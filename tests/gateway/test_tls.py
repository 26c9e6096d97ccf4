import ssl

import aiohttp
import grpc
import pytest
from pydantic import ValidationError

from chunkchef.gateway.server import running_gateway
from chunkchef.gateway.settings import GatewaySettings
from tests.support.certificates import SITE, Certificate
from tests.support.gateways import scripted_peer


async def status_over_tls(site, *, client_trusts, service_shows=None, tls_ca=None):
    shown = service_shows or site
    credentials = grpc.ssl_server_credentials([(shown.key_path.read_bytes(), shown.path.read_bytes())])
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(client_trusts.path)
    async with scripted_peer(credentials=credentials) as peer, aiohttp.ClientSession() as http:
        settings = GatewaySettings(
            http_addr="127.0.0.1:0", grpc_addr=peer, tls_cert=site.path, tls_key=site.key_path, tls_ca=tls_ca
        )
        async with running_gateway(settings) as address:
            return (await http.get(f"https://{address}/v1/account", ssl=trust, server_hostname=SITE)).status


async def test_a_self_signed_certificate_serves_both_hops(tmp_path):
    site = Certificate(tmp_path, "site")
    assert await status_over_tls(site, client_trusts=site) == 200


@pytest.mark.parametrize("names_authority", [True, False])
async def test_a_certificate_from_an_authority_serves_both_hops(tmp_path, names_authority):
    authority = Certificate(tmp_path, "authority", is_authority=True)
    site = Certificate(tmp_path, "site", authority)
    tls_ca = authority.path if names_authority else None
    assert await status_over_tls(site, client_trusts=authority, tls_ca=tls_ca) == 200


async def test_a_service_with_an_untrusted_certificate_is_not_called(tmp_path):
    site, stranger = Certificate(tmp_path, "site"), Certificate(tmp_path, "stranger")
    assert await status_over_tls(site, client_trusts=site, service_shows=stranger) == 503


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"tls_cert": "site.pem"}, "set both"), ({"http_addr": "8080"}, "is not HOST:PORT")],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        GatewaySettings(**settings)
