from mgn.cli.main import main

main(prog_name="mgn")
