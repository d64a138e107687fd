"""What a project's directory says: its settings and contracts, and the names and fingerprints that follow."""

from lakehouse.project.checks import Check
from lakehouse.project.columns import LINEAGE
from lakehouse.project.contracts import Entity, Gold, Reference, Source
from lakehouse.project.environment import LOCAL
from lakehouse.project.fingerprints import entity_rules, gold_rules, silver_rules, source_entries, source_rules
from lakehouse.project.loading import Project, find_root
from lakehouse.project.names import LAYER_DAGS, Layer
from lakehouse.project.settings import SETTINGS_FILE
from lakehouse.project.text_file import read_text
from lakehouse.project.views import View, views_of
