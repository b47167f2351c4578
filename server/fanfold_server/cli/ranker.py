"""`fanfold ranker`."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import grpc
import typer

from fanfold_server.cli.render import note
from fanfold_server.cli.signals import calm_the_collector, run_until_signalled
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import load_settings


def ranker(
    model: Annotated[Path, typer.Option(metavar="FILE", help="An ONNX model.")],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes a free one.")
    ] = "127.0.0.1:50052",
    threads: Annotated[int, typer.Option(min=1, max=256, help="That one prediction uses.")] = 1,
    tls_cert_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its PEM certificate chain.")
    ] = None,
    tls_key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That certificate's PEM key.")
    ] = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Allow a non-loopback address with no TLS.")
    ] = False,
) -> None:
    """Serve a model as the second stage of ranked feeds."""
    if not (find_spec("numpy") and find_spec("onnxruntime")):
        raise SetupError(
            "the ranker needs ONNX Runtime: in Fanfold's source folder, pip install '.[ranker]'"
        )
    # Imported late, so that the client commands start quickly, and without the extra.
    from fanfold_server.api.ranker import run_ranker
    from fanfold_server.feeds.ranking.inference.onnx_model import OnnxModel

    tls = _load_tls(listen, tls_cert_file, tls_key_file, insecure)
    loaded = OnnxModel(model, threads)
    if loaded.description:
        note(f"About the model: {loaded.description}")

    async def serve() -> None:
        async with run_ranker(loaded, listen, tls) as address:
            calm_the_collector()
            print(f"Fanfold is ranking on {address}", flush=True)
            await asyncio.Event().wait()

    run_until_signalled(serve())


def _load_tls(
    listen: str, cert_file: Path | None, key_file: Path | None, insecure: bool
) -> grpc.ServerCredentials | None:
    from fanfold_server.api.auth.security import is_loopback
    from fanfold_server.api.auth.tls import load_tls

    # Flags alone: the variables of a server on the same machine are for that server's listener.
    files = {"tls_cert_file": cert_file, "tls_key_file": key_file, "tls_client_ca_file": None}
    tls = load_tls(load_settings(listen=listen).model_copy(update=files))
    if not (tls or is_loopback(listen)):
        if not insecure:
            raise SetupError(
                f"{listen} is not a loopback address, and TLS is off. Give --tls-cert-file and "
                "--tls-key-file; or pass --insecure to let readers' features cross the network "
                "in the clear"
            )
        note("No TLS: readers' features will cross the network in the clear.")
    return tls
