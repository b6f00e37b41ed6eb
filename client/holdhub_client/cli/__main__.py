from holdhub_client.cli import main

main(prog_name="hold")
