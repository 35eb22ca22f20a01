"""Running commands where they can reach the project and nothing else."""
