import base64
import hmac
import json
import time
from unittest.mock import Mock

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.api.auth import user_tokens
from fanfold_server.api.auth.callers import Callers
from fanfold_server.infra.errors import SetupError, Unauthenticated
from fanfold_server.infra.settings import Settings
from tests.api.auth.credentials import JWT_SECRET, bearer, token_for

PRIVATE_KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "ES384": ec.generate_private_key(ec.SECP384R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
RSA = PRIVATE_KEYS["RS256"]


def verifier(clock=time.time, **given):
    """Returns a function from a token to its subject, or to the reason for its refusal."""
    settings = Settings(**given)
    callers = Callers(settings, user_tokens.UserTokens(settings, clock))

    def verify(token):
        try:
            return callers.identify(bearer(token)).user_id
        except Unauthenticated as error:
            return error.reason

    return verify


def pem(key):
    shape = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(serialization.Encoding.PEM, shape)


def jwk(algorithm, key, **fields):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key, as_dict=True) | fields


def jwks(*keys):
    return json.dumps({"keys": keys}).encode()


def hand_signed(claims, secret=JWT_SECRET, header='{"alg": "HS256"}'):
    """For the tokens that PyJWT will not make."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encoded(part.encode()) for part in (header, claims))
    return (signed + b"." + encoded(hmac.digest(secret.encode(), signed, "sha256"))).decode()


@pytest.fixture
def with_keys_file(tmp_path):
    def make(content):
        (tmp_path / "keys").write_bytes(content)
        return verifier(jwt_keys_file=tmp_path / "keys")

    return make


BAD_TOKENS = {
    "no expiry": token_for("reader", exp=None),
    "no subject": token_for(None),
    "empty subject": token_for(""),
    "numeric subject": hand_signed('{"sub": 7, "exp": 9e9}'),
    "endless": hand_signed('{"sub": "reader", "exp": Infinity}'),
    "expiry in words": hand_signed('{"sub": "reader", "exp": "never"}'),
    "not yet valid": token_for("reader", nbf=int(time.time()) + 3000),
    "for another app": token_for("reader", aud="billing"),
    "unsigned": token_for("reader", None, "none"),
    "another algorithm": token_for("reader", algorithm="HS512"),
    "too long": token_for("reader", padding="x" * 4096),
    "deep header": hand_signed("{}", header="[" * 2900),
}


@pytest.mark.parametrize("flaw", BAD_TOKENS)
def test_a_flawed_token_is_refused(flaw):
    assert verifier(jwt_secrets=JWT_SECRET)(BAD_TOKENS[flaw]) == "CREDENTIAL_INVALID"


@given(st.text(min_size=1) | st.builds(hand_signed, st.text(), header=st.text()))
def test_any_text_is_refused_cleanly(text):
    assert verifier(jwt_secrets=JWT_SECRET)(text) == "CREDENTIAL_INVALID"


def test_the_issuer_and_the_audience_must_both_match():
    verify = verifier(jwt_secrets=JWT_SECRET, jwt_issuer="login", jwt_audience="feeds")

    assert verify(token_for("reader", iss="login", aud=["feeds", "billing"])) == "reader"
    for issuer, audience in [(None, "feeds"), ("log", "feeds"), ("login", None), ("login", "ads")]:
        assert verify(token_for("reader", iss=issuer, aud=audience)) == "CREDENTIAL_INVALID"


def test_old_and_new_secrets_both_work():
    verify = verifier(jwt_secrets=[JWT_SECRET[::-1], JWT_SECRET])

    assert verify(token_for("reader")) == verify(token_for("reader", JWT_SECRET[::-1])) == "reader"


def test_a_remembered_token_still_expires():
    verify = verifier(iter([99.9, 100]).__next__, jwt_secrets=JWT_SECRET)
    token = token_for("reader", exp=100)

    assert [verify(token), verify(token)] == ["reader", "CREDENTIAL_EXPIRED"]


def test_only_the_latest_tokens_are_remembered(monkeypatch):
    monkeypatch.setattr(user_tokens, "REMEMBERED_TOKENS", 2)
    verify = verifier(jwt_secrets=JWT_SECRET)
    tokens = [token_for(name) for name in "abc"]
    assert list(map(verify, tokens)) == ["a", "b", "c"]

    monkeypatch.setattr(jwt, "decode", Mock(side_effect=jwt.InvalidTokenError))
    assert list(map(verify, tokens)) == ["CREDENTIAL_INVALID", "b", "c"]


@pytest.mark.parametrize(
    "content",
    [
        b"".join(map(pem, PRIVATE_KEYS.values())),
        jwks(*(jwk(name, key.public_key()) for name, key in PRIVATE_KEYS.items())),
    ],
    ids=["PEM", "JWKS"],
)
def test_each_public_key_verifies_its_own_algorithm_and_no_other(with_keys_file, content):
    verify = with_keys_file(content)

    for algorithm, key in PRIVATE_KEYS.items():
        assert verify(token_for("reader", key, algorithm, {"kid": "any"})) == "reader"
    for token in (
        token_for("reader", RSA, "PS256"),
        token_for("reader", ec.generate_private_key(ec.SECP256R1()), "ES256"),
        hand_signed('{"sub": "reader", "exp": 9e9}', secret=pem(RSA).decode()),
    ):
        assert verify(token) == "CREDENTIAL_INVALID"


def test_a_jwk_is_held_to_its_id_algorithm_and_use(with_keys_file):
    other = PRIVATE_KEYS["ES256"]
    verify = with_keys_file(
        jwks(
            jwk("RS256", RSA.public_key(), kid="new", alg="PS256"),
            jwk("ES256", other.public_key(), use="enc"),
        )
    )

    assert verify(token_for("reader", RSA, "PS256", {"kid": "new"})) == "reader"
    for signing in [(RSA, "PS256", {"kid": "old"}), (RSA, "RS256"), (other, "ES256")]:
        assert verify(token_for("reader", *signing)) == "CREDENTIAL_INVALID"


BAD_FILES = [
    (b"", "neither"),
    (b"[1]", "neither"),
    (jwks({"kty": "RSA"}), "neither"),
    (jwks(), "no signing key"),
    (jwks(jwk("RS256", RSA)), "only public"),
    (jwks(jwk("RS256", RSA.public_key(), alg="HS256")), "does not fit"),
    (pem(RSA).replace(b"PUBLIC", b"PRIVATE"), "only public"),
    (pem(rsa.generate_private_key(65537, 1024)), "2,048 bits"),
]


def test_an_unusable_keys_file_is_explained(with_keys_file):
    for content, problem in BAD_FILES:
        with pytest.raises(SetupError, match=f"jwt_keys_file .*{problem}"):
            with_keys_file(content)


def test_a_public_key_is_not_taken_as_a_secret():
    with pytest.raises(SetupError, match="goes in jwt_keys_file"):
        verifier(jwt_secrets=[pem(RSA).decode()])
