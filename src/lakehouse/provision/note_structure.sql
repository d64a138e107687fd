{#- While setup works, the tables fit no project. It leaves alone what a quicker setup of the same one has noted. -#}
UPDATE {{ ops.state }} SET structure = IF(@is_finished, @structure, '') WHERE structure IS DISTINCT FROM @structure
