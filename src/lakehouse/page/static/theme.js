// Inside Airflow, follow its light or dark mode. On its own, the page follows the system's.
if (window.parent !== window) {
  const host = window.parent.document.documentElement;
  const follow = () => {
    document.documentElement.style.colorScheme = host.classList.contains("dark") ? "dark" : "light";
  };
  const observer = new MutationObserver(follow);
  observer.observe(host, { attributeFilter: ["class"] });
  window.addEventListener("pagehide", () => observer.disconnect());
  follow();
}
