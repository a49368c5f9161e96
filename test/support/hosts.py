"""Several hosts on one machine: each has its own network, /dev/shm and mounts, and a cable to one switch.

The namespaces have no names. Each ends with its last process, and none has a route to anywhere else.
"""

import subprocess
from functools import cache
from pathlib import Path

SUBNET = "10.77.0"


class Host:
    """A network and mount namespace, which lives as long as the shell that holds it."""

    def __init__(self) -> None:
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", "echo; read -r _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert self._holder.stdout
        if not self._holder.stdout.readline():
            raise OSError(self._holder.communicate()[1].decode().strip())
        self.pid = self._holder.pid

    def command(self, *line: object) -> list[str]:
        """The command line that runs this one on the host, in the current folder."""
        words = ["nsenter", "--target", self.pid, "--net", "--mount", "env", "--chdir", Path.cwd(), *line]
        return [str(word) for word in words]

    def run(self, *line: object) -> str:
        result = subprocess.run(self.command(*line), capture_output=True, text=True, check=False)
        if result.returncode:
            raise OSError(result.stderr.strip())
        return result.stdout

    def mount(self, folder: Path, megabytes: int) -> Path:
        """Give the host an empty disk in memory. Returns its path as seen from outside."""
        self.run("mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "rtpose", folder)
        return self.path(folder)

    def path(self, folder: Path) -> Path:
        """One of the host's folders, as seen from outside."""
        return Path(f"/proc/{self.pid}/root{folder.absolute()}")

    def limit(self, megabits_per_s: int) -> None:
        """Limit what the host sends, as a slow network card would."""
        shape = f"tbf rate {megabits_per_s}mbit burst 256kb limit 64mb"
        self.run("tc", "qdisc", "replace", "dev", "eth0", "root", *shape.split())

    def sent_bytes(self) -> int:
        lines = Path(f"/proc/{self.pid}/net/dev").read_text().splitlines()
        return next(int(line.split()[9]) for line in lines if "eth0:" in line)

    def close(self) -> None:
        self._holder.communicate()


class Network:
    """A switch, and the hosts that are plugged into it."""

    def __init__(self) -> None:
        self._switch = Host()
        self._hosts = [self._switch]
        self._switch.run("ip", "link", "add", "name", "switch", "up", "type", "bridge", "mcast_snooping", 0)

    def host(self, shared_memory_mb: int = 1024) -> Host:
        """A new host, with an address of its own."""
        host = Host()
        self._hosts.append(host)
        host.mount(Path("/dev/shm"), shared_memory_mb)
        cable = f"link add name port{host.pid} up master switch type veth peer name eth0 netns {host.pid}"
        self._switch.run("ip", *cable.split())
        host.run("ip", "address", "add", f"{SUBNET}.{len(self._hosts)}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            host.run("ip", "link", "set", device, "up")
        return host

    def plug(self, host: Host, *, connected: bool) -> None:
        self._switch.run("ip", "link", "set", f"port{host.pid}", "up" if connected else "down")

    def close(self) -> None:
        for host in self._hosts:
            host.close()


@cache
def why_no_hosts() -> str | None:
    """None if this machine can make a `Network`."""
    try:
        network = Network()
        try:
            network.host()
        finally:
            network.close()
    except OSError as error:
        return f"network namespaces cannot be made here (that takes root, util-linux and iproute2): {error}"
    return None
