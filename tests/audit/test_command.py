import csv
import io
import json

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from chatapp.audit import chain
from chatapp.lib.keys import load_keys
from tests.audit.conftest import fetch, sql


def audit(*arguments):
    call_command("audit", *map(str, arguments), stdout=(output := io.StringIO(newline="")))
    return output.getvalue()


def test_verify_prints_the_head_or_names_the_first_fault_and_export_writes_every_row(shop, refunded):
    head = chain.head()
    assert audit("verify").endswith(f"Head: {head}\n")
    exported = [json.loads(line) for line in audit("export").splitlines()]
    assert [row["row"] for row in exported] == list(range(1, head.row + 1))
    assert [row["previous"] for row in exported[1:]] == [row["hash"] for row in exported[:-1]]
    in_csv = csv.DictReader(io.StringIO(audit("export", "--format", "csv")))
    assert [json.loads(row["facts"]) for row in in_csv] == [row["facts"] for row in exported]
    assert [text for text in ("Photo", "refund_order", "finance-1", "amount") if text in str(exported)] == []

    with pytest.raises(CommandError, match="is not a head"):
        audit("verify", "--head", "")
    sql("DELETE FROM audit_entry WHERE id = %s", head.row)
    with pytest.raises(CommandError, match=f"row {head.row} is missing"):
        audit("verify", "--head", head)
    sql("UPDATE audit_entry SET actor_id = 99 WHERE id IN (4, 6)")
    with pytest.raises(CommandError, match="row 4 was altered"):
        audit("verify")


def test_a_receipt_is_checked_with_the_public_key_and_no_data_folder(shop, refunded, product):
    file, key = product.folder / "receipt.json", product.folder / "sayso.pem"
    file.write_bytes(fetch(shop.support, refunded).content)
    key.write_text(audit("key"))
    assert f"{refunded['id']} (succeeded)" in product.run("audit", "check", file, "--key", key).stdout
    file.write_bytes(file.read_bytes().replace(b"finance-1", b"finance-3"))
    refused = product.run("audit", "check", file, "--key", key, check=False)
    assert refused.returncode == 1 and "does not match" in refused.stderr
    assert not product.data.exists()
    with pytest.raises(CommandError, match="not a public key"):
        audit("check", key, "--key", file)
    with pytest.raises(CommandError, match="Cannot read"):
        audit("check", product.data, "--key", key)


def test_a_folder_without_a_log_does_not_verify(product):
    refused = product.run("audit", "verify", check=False)
    assert refused.returncode == 1 and "no audit log" in refused.stderr


def test_a_damaged_key_is_named_and_not_quoted(tmp_path):
    load_keys(tmp_path / "keys.json", required=False)
    keys = json.loads((tmp_path / "keys.json").read_text())
    (tmp_path / "cut.json").write_text(json.dumps({**keys, "audit": keys["audit"][:-1]}))
    with pytest.raises(ImproperlyConfigured, match="audit: ") as caught:
        load_keys(tmp_path / "cut.json", required=True)
    assert keys["audit"][:16] not in str(caught.value)
