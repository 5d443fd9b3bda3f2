"""Build the default sandbox image."""

import argparse

from supervisor.base.output import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base-image", metavar="IMAGE", help="a Debian or Ubuntu image (default: debian:bookworm-slim)"
    )
    parser.add_argument("--browser", action="store_true", help="the image of the sandbox's browser instead")
    parser.add_argument("--packages", metavar="'A B'", help="the packages to install, instead of the usual ones")
    parser.add_argument("--tag", help="the image's name (default: the one that sandboxes use unless told otherwise)")


def run(args: argparse.Namespace) -> None:
    from supervisor.config.policy.sandbox import BrowserSettings, DockerSettings
    from supervisor.features.sandbox.engine import Engine
    from supervisor.features.sandbox.image import build_image

    tag = args.tag or (BrowserSettings() if args.browser else DockerSettings()).image
    recipe = "Dockerfile.browser" if args.browser else "Dockerfile"
    given = {"BASE_IMAGE": args.base_image, "PACKAGES": args.packages}
    arguments = {name: value for name, value in given.items() if value is not None}
    for progress in build_image(Engine(), recipe, tag, arguments):
        print(printable(progress), end="", flush=True)
    print(f"Built {tag}. Existing containers keep their image until `clawherd sandbox recreate --all`.")
