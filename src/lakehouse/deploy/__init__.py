"""Ships a project to Composer and Dataform. Only the command line imports it."""
