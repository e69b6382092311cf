from swarms_ray.cli import main

main(prog_name="swarms-ray")
