from taskflow_lab.cli import main

main(prog_name="taskflow-lab")
