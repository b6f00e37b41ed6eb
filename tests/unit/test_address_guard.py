"""Which addresses a webhook may be sent to."""

from holdhub.app.sender.address_guard import is_public


def test_which_addresses_are_public():
    """Nothing is connected to."""
    public = ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]
    four = ["127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1"]
    four += ["192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255"]
    six = ["::", "::1", "fe80::1", "fec0::1", "fd00::1", "ff0e::1", "2001::1", "2002:a00:1::", "64:ff9b:1::1"]
    wrapped = [prefix + address for prefix in ("::ffff:", "64:ff9b::", "::") for address in four]

    assert [address for address in public + four + six + wrapped if is_public(address)] == public
